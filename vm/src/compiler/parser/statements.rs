//! Declarations and statements.

use std::mem::replace;

use super::{Parsed, Parser};
use crate::bytecode::{Constant, FunctionKind};
use crate::compiler::ast::*;
use crate::compiler::scanner::{Kind, Token};

impl Parser<'_, '_> {
    pub(super) fn declaration(&mut self) -> Parsed<Stmt> {
        if self.eat(Kind::Var) {
            self.var_declaration()
        } else if self.eat(Kind::Fun) {
            let token = self.expect(Kind::Identifier, "Expect function name.")?;
            let name = self.resolver.declare(token);
            Ok(Stmt::Function(name, Box::new(self.function(token, FunctionKind::Function)?)))
        } else if self.eat(Kind::Class) {
            self.class_declaration()
        } else {
            self.statement()
        }
    }

    fn var_declaration(&mut self) -> Parsed<Stmt> {
        let token = self.expect(Kind::Identifier, "Expect variable name.")?;
        let name = self.resolver.declare(token);
        self.resolver.unfinished = name.local;
        let value = self.initializer("Expect ';' after variable declaration.")?;
        self.resolver.unfinished = None;
        Ok(Stmt::Var(name, value))
    }

    /// `= value;`, or just `;` for `nil`.
    fn initializer(&mut self, message: &str) -> Parsed<ExprId> {
        let value = match self.eat(Kind::Equal) {
            true => self.expression()?,
            false => self.ast.add_expr(self.previous, ExprKind::Literal(Constant::Nil)),
        };
        self.expect(Kind::Semicolon, message)?;
        Ok(value)
    }

    fn function(&mut self, name: Token, kind: FunctionKind) -> Parsed<FunctionNode> {
        let is_initializer = kind == FunctionKind::Method && self.text(name) == "init";
        self.resolver.begin_function(is_initializer);
        self.expect(Kind::LeftParen, "Expect '(' after function name.")?;
        let mut inputs = self.separated(Kind::RightParen, |parser, index| {
            if index == 255 {
                parser.errors.report(parser.current, "Can't have more than 255 parameters.");
            }
            let token = parser.expect(Kind::Identifier, "Expect parameter name.")?;
            Ok(parser.resolver.declare(token).local.expect("a parameter is local"))
        })?;
        self.expect(Kind::RightParen, "Expect ')' after parameters.")?;
        if kind == FunctionKind::Method {
            inputs.push(self.resolver.add_local("this"));
        }

        self.expect(Kind::LeftBrace, "Expect '{' before function body.")?;
        let outer = replace(&mut self.in_loop, false);
        let body = self.block()?;
        self.in_loop = outer;
        let (free, closing_brace) = (self.resolver.end_function(), self.previous);
        Ok(FunctionNode { name, kind, is_initializer, inputs, body, free, closing_brace })
    }

    fn class_declaration(&mut self) -> Parsed<Stmt> {
        let token = self.expect(Kind::Identifier, "Expect class name.")?;
        let name = self.resolver.declare(token);
        let mut parent = None;
        if self.eat(Kind::Less) {
            let token = self.expect(Kind::Identifier, "Expect superclass name.")?;
            if self.text(token) == self.text(name.token) {
                self.resolver.errors.report(token, "A class can't inherit from itself.");
            }
            parent = Some(self.ast.add_expr(token, ExprKind::Variable(self.resolver.read(token))));
        }

        let superclass = self.resolver.begin_class(parent.is_some()).zip(parent);
        self.expect(Kind::LeftBrace, "Expect '{' before class body.")?;
        let mut members = Vec::new();
        while !self.at(Kind::RightBrace) && !self.at(Kind::End) {
            members.push(self.member()?);
        }
        self.expect(Kind::RightBrace, "Expect '}' after class body.")?;
        let fields = self.resolver.end_class();
        Ok(Stmt::Class(Box::new(ClassNode { name, superclass, members, fields })))
    }

    fn member(&mut self) -> Parsed<Member> {
        let is_static = self.eat_word("static", Kind::Identifier);
        self.resolver.begin_member(is_static);
        let name = self.expect(Kind::Identifier, "Expect method name.")?;
        self.ast.stored.extend(is_static.then_some(self.text(name)));
        if is_static && !self.at(Kind::LeftParen) {
            let value = self.initializer("Expect ';' after static field.")?;
            return Ok(Member::StaticField(name, value));
        }
        let kind = if is_static { FunctionKind::Static } else { FunctionKind::Method };
        Ok(Member::Method(self.function(name, kind)?))
    }

    fn statement(&mut self) -> Parsed<Stmt> {
        let keyword = self.current;
        if self.eat(Kind::Print) {
            let value = self.expression()?;
            self.expect(Kind::Semicolon, "Expect ';' after value.")?;
            Ok(Stmt::Print(keyword, value))
        } else if self.eat(Kind::Return) {
            let value = self.optional(Kind::Semicolon, "Expect ';' after return value.")?;
            self.resolver.check_return(keyword, value.is_some());
            Ok(Stmt::Return(keyword, value))
        } else if self.eat(Kind::If) {
            let condition = self.condition("Expect '(' after 'if'.")?;
            let then = self.inner_statement()?;
            let otherwise = self.eat(Kind::Else).then(|| self.inner_statement()).transpose()?;
            Ok(Stmt::If { keyword, condition, then, otherwise })
        } else if self.eat(Kind::While) {
            let condition = Some(self.condition("Expect '(' after 'while'.")?);
            Ok(Stmt::Loop { keyword, condition, increment: None, body: self.loop_body()? })
        } else if self.eat(Kind::For) {
            self.for_statement(keyword)
        } else if self.eat(Kind::LeftBrace) {
            self.resolver.begin_scope();
            let body = self.block()?;
            self.resolver.end_scope();
            Ok(Stmt::Block(body))
        } else if self.in_loop && self.eat_word("break", Kind::Semicolon) {
            self.advance();
            Ok(Stmt::Break(keyword))
        } else if self.in_loop && self.eat_word("continue", Kind::Semicolon) {
            self.advance();
            Ok(Stmt::Continue(keyword))
        } else {
            self.expression_statement()
        }
    }

    fn for_statement(&mut self, keyword: Token) -> Parsed<Stmt> {
        self.resolver.begin_scope();
        self.expect(Kind::LeftParen, "Expect '(' after 'for'.")?;
        let first = if self.eat(Kind::Var) {
            Some(self.var_declaration()?)
        } else {
            self.optional(Kind::Semicolon, "Expect ';' after expression.")?.map(Stmt::Expression)
        };
        let condition = self.optional(Kind::Semicolon, "Expect ';' after loop condition.")?;
        let increment = self.optional(Kind::RightParen, "Expect ')' after for clauses.")?;
        let rest = Stmt::Loop { keyword, condition, increment, body: self.loop_body()? };
        self.resolver.end_scope();
        let both = first.into_iter().chain([rest]);
        Ok(Stmt::Block(both.map(|stmt| self.ast.add_stmt(stmt)).collect()))
    }

    fn expression_statement(&mut self) -> Parsed<Stmt> {
        let value = self.expression()?;
        let may_be_result = self.is_repl && self.depth == 1;
        if !(may_be_result && self.at(Kind::End)) {
            self.expect(Kind::Semicolon, "Expect ';' after expression.")?;
        }
        Ok(match may_be_result && self.at(Kind::End) {
            true => Stmt::Return(self.previous, Some(value)),
            false => Stmt::Expression(value),
        })
    }

    fn block(&mut self) -> Parsed<Vec<StmtId>> {
        let body = self.declarations(Kind::RightBrace)?;
        self.expect(Kind::RightBrace, "Expect '}' after block.")?;
        Ok(body)
    }

    fn inner_statement(&mut self) -> Parsed<StmtId> {
        let stmt = self.nested(Self::statement)?;
        Ok(self.ast.add_stmt(stmt))
    }

    fn loop_body(&mut self) -> Parsed<StmtId> {
        let outer = replace(&mut self.in_loop, true);
        let body = self.inner_statement();
        self.in_loop = outer;
        body
    }

    fn condition(&mut self, message: &str) -> Parsed<ExprId> {
        self.expect(Kind::LeftParen, message)?;
        let condition = self.expression()?;
        self.expect(Kind::RightParen, "Expect ')' after condition.")?;
        Ok(condition)
    }

    /// An expression or none, and then `closer`.
    fn optional(&mut self, closer: Kind, message: &str) -> Parsed<Option<ExprId>> {
        let value = if self.at(closer) { None } else { Some(self.expression()?) };
        self.expect(closer, message)?;
        Ok(value)
    }
}
