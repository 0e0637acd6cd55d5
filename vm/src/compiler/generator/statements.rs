//! Code for statements. Between two of them, the stack of registers holds only variables.

use std::mem::{replace, take};

use super::Generator;
use super::frame::{Label, PENDING};
use crate::bytecode::Instr::*;
use crate::bytecode::{Constant, FunctionId};
use crate::compiler::ast::{ExprId, Stmt, StmtId};
use crate::compiler::scanner::Token;
use crate::compiler::with_stack;

impl Generator<'_, '_> {
    pub(super) fn statement(&mut self, stmt: StmtId) {
        let live = self.frame.live;
        // The parser has already limited how deep statements go.
        with_stack(|| match self.ast[stmt] {
            Stmt::Var(name, value) => self.var_declaration(name, value),
            Stmt::Function(name, ref function) => self.function_declaration(name, function),
            Stmt::Class(ref class) => self.class_declaration(class),
            Stmt::Expression(expr) => self.effect(expr),
            Stmt::Print(keyword, value) => {
                let src = self.operand(value);
                self.emit(keyword, Print { src });
                self.frame.live = live;
            }
            Stmt::Block(ref body) => {
                body.iter().for_each(|&stmt| self.statement(stmt));
                self.frame.end_scope(live);
            }
            Stmt::If { keyword, condition, then, otherwise } => {
                self.if_statement(keyword, condition, then, otherwise);
            }
            Stmt::Loop { keyword, condition, increment, body } => {
                self.loop_statement(keyword, condition, increment, body);
            }
            Stmt::Break(keyword) | Stmt::Continue(keyword) => {
                let mut jumps = Label::new();
                self.jump(keyword, &mut jumps);
                self.loop_label(stmt).expect("a jump").append(&mut jumps);
            }
            Stmt::Return(keyword, value) => self.return_statement(keyword, value),
        });
    }

    fn if_statement(&mut self, at: Token, condition: ExprId, then: StmtId, or: Option<StmtId>) {
        let (mut jumps, mut end) = (Label::new(), Label::new());
        // `if (x) break;` is one jump, not a jump over another.
        let is_jump = self.loop_label(then).is_some();
        self.branch(condition, is_jump, &mut jumps);
        if let Some(label) = self.loop_label(then) {
            label.append(&mut jumps);
        } else {
            self.statement(then);
            if or.is_some() {
                self.jump(at, &mut end);
            }
            self.frame.place(jumps);
        }
        if let Some(otherwise) = or {
            self.statement(otherwise);
        }
        self.frame.place(end);
    }

    /// Where the statement goes, if it is a `break` or a `continue`, with or without braces.
    fn loop_label(&mut self, stmt: StmtId) -> Option<&mut Label> {
        let inner = match self.ast[stmt] {
            Stmt::Block(ref body) if body.len() == 1 => body[0],
            _ => stmt,
        };
        match self.ast[inner] {
            Stmt::Break(_) => Some(&mut self.frame.breaks),
            Stmt::Continue(_) => Some(&mut self.frame.continues),
            _ => None,
        }
    }

    fn loop_statement(
        &mut self,
        at: Token,
        condition: Option<ExprId>,
        increment: Option<ExprId>,
        body: StmtId,
    ) {
        let (start, mut exit) = (self.frame.here(), Label::new());
        self.emit(at, LoopStart { end: PENDING });
        if let Some(condition) = condition {
            self.branch(condition, false, &mut exit);
        }

        let outer = (replace(&mut self.frame.breaks, exit), take(&mut self.frame.continues));
        self.statement(body);
        let breaks = replace(&mut self.frame.breaks, outer.0);
        let continues = replace(&mut self.frame.continues, outer.1);

        self.frame.place(continues);
        if let Some(increment) = increment {
            self.effect(increment);
        }
        self.frame.retarget(start, self.frame.here());
        // `Frame::finish` fills in the function.
        self.emit(at, Loop { start, function: FunctionId(0) });
        self.frame.place(breaks);
    }

    pub(super) fn return_statement(&mut self, at: Token, value: Option<ExprId>) {
        let live = self.frame.live;
        let src = value.map(|value| self.operand(value)).or(self.frame.result);
        let src = src.unwrap_or_else(|| {
            self.load_nil(at);
            self.frame.claim()
        });
        self.emit(at, Return { src });
        self.frame.live = live;
    }

    /// Sets the first free register to `nil`.
    pub(super) fn load_nil(&mut self, at: Token) {
        let index = self.program.constant(Constant::Nil);
        self.emit(at, Load { dst: self.frame.top(), index });
    }
}
