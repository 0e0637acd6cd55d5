//! Expressions.

use super::{Parsed, Parser};
use crate::bytecode::Constant;
use crate::compiler::ast::{ExprId, ExprKind, Name};
use crate::compiler::scanner::Kind;

/// How tightly an operator binds, loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Precedence {
    Assignment,
    Or,
    And,
    Equality,
    Comparison,
    Term,
    Factor,
    Unary,
    Call,
}

impl Precedence {
    /// The precedence of a token that follows an operand.
    fn of(kind: Kind) -> Option<Precedence> {
        Some(match kind {
            Kind::Or => Self::Or,
            Kind::And => Self::And,
            Kind::EqualEqual | Kind::BangEqual => Self::Equality,
            Kind::Less | Kind::LessEqual | Kind::Greater | Kind::GreaterEqual => Self::Comparison,
            Kind::Plus | Kind::Minus => Self::Term,
            Kind::Star | Kind::Slash | Kind::Percent => Self::Factor,
            Kind::LeftParen | Kind::LeftBracket | Kind::Dot => Self::Call,
            _ => return None,
        })
    }
}

impl Parser<'_, '_> {
    pub(super) fn expression(&mut self) -> Parsed<ExprId> {
        self.tighter_than(Precedence::Assignment)
    }

    /// Parses for as long as the operators bind more tightly than `floor`.
    fn tighter_than(&mut self, floor: Precedence) -> Parsed<ExprId> {
        self.nested(|parser| {
            let can_assign = floor == Precedence::Assignment;
            let mut left = parser.prefix(can_assign)?;
            while let Some(next) = Precedence::of(parser.current.kind).filter(|&p| p > floor) {
                left = parser.infix(left, next, can_assign)?;
            }
            // A variable, property or element would have taken the `=` itself.
            if can_assign && parser.eat(Kind::Equal) {
                parser.errors.report(parser.previous, "Invalid assignment target.");
                parser.expression()?;
            }
            Ok(left)
        })
    }

    fn prefix(&mut self, can_assign: bool) -> Parsed<ExprId> {
        let mut token = self.current;
        let text = self.text(token);
        let number = |value: f64| ExprKind::Literal(Constant::Number(value.to_bits()));
        let kind = if self.eat(Kind::Identifier) {
            match self.assigned_value(can_assign)? {
                Some(value) => ExprKind::Assign(self.resolver.assign(token), value),
                None => ExprKind::Variable(self.resolver.read(token)),
            }
        } else if self.eat(Kind::Number) {
            number(text.parse().expect("digits"))
        } else if self.eat(Kind::String) {
            ExprKind::Literal(Constant::String(text[1..text.len() - 1].into()))
        } else if self.eat(Kind::True) || self.eat(Kind::False) {
            ExprKind::Literal(Constant::Bool(token.kind == Kind::True))
        } else if self.eat(Kind::Nil) {
            ExprKind::Literal(Constant::Nil)
        } else if self.eat(Kind::This) {
            ExprKind::Variable(Name { token, local: self.resolver.this(token) })
        } else if self.eat(Kind::Super) {
            let variables = self.resolver.this_and_super(token);
            self.expect(Kind::Dot, "Expect '.' after 'super'.")?;
            token = self.expect(Kind::Identifier, "Expect superclass method name.")?;
            match variables {
                Some((this, superclass)) => ExprKind::Super { this, superclass },
                None => ExprKind::Literal(Constant::Nil),
            }
        } else if self.eat(Kind::Bang) {
            ExprKind::Not(self.tighter_than(Precedence::Unary)?)
        } else if self.eat(Kind::Minus) {
            let operand = self.tighter_than(Precedence::Unary)?;
            match self.ast.literal(operand) {
                Some(&Constant::Number(bits)) => number(-f64::from_bits(bits)),
                _ => ExprKind::Negate(operand),
            }
        } else if self.eat(Kind::LeftBracket) {
            let items = self.separated(Kind::RightBracket, |parser, _| parser.expression())?;
            self.expect(Kind::RightBracket, "Expect ']' after list elements.")?;
            ExprKind::List(items.into())
        } else if self.eat(Kind::LeftParen) {
            let inner = self.expression()?;
            self.expect(Kind::RightParen, "Expect ')' after expression.")?;
            return Ok(inner);
        } else {
            return self.fail("Expect expression.");
        };
        Ok(self.ast.add_expr(token, kind))
    }

    fn infix(&mut self, left: ExprId, precedence: Precedence, can_assign: bool) -> Parsed<ExprId> {
        let mut token = self.advance();
        let kind = match token.kind {
            Kind::LeftParen => {
                let arguments = self.separated(Kind::RightParen, |parser, index| {
                    if index == 255 {
                        parser.errors.report(parser.current, "Can't have more than 255 arguments.");
                    }
                    parser.expression()
                })?;
                token = self.expect(Kind::RightParen, "Expect ')' after arguments.")?;
                ExprKind::Call(left, arguments.into())
            }
            Kind::LeftBracket => {
                let index = self.expression()?;
                self.expect(Kind::RightBracket, "Expect ']' after index.")?;
                match self.assigned_value(can_assign)? {
                    Some(value) => ExprKind::SetIndex { object: left, index, value },
                    None => ExprKind::GetIndex { object: left, index },
                }
            }
            Kind::Dot => {
                token = self.expect(Kind::Identifier, "Expect property name after '.'.")?;
                if self.at(Kind::Equal) {
                    self.ast.stored.insert(self.text(token));
                    if self.ast[left].token.kind == Kind::This {
                        self.resolver.assign_field(token);
                    }
                }
                match self.assigned_value(can_assign)? {
                    Some(value) => ExprKind::Set { object: left, value },
                    None => ExprKind::Get { object: left },
                }
            }
            Kind::And | Kind::Or => ExprKind::Logical(left, self.tighter_than(precedence)?),
            _ => ExprKind::Binary(left, self.tighter_than(precedence)?),
        };
        Ok(self.ast.add_expr(token, kind))
    }

    /// The right side of an assignment, if one follows.
    fn assigned_value(&mut self, can_assign: bool) -> Parsed<Option<ExprId>> {
        (can_assign && self.eat(Kind::Equal)).then(|| self.expression()).transpose()
    }
}
