//! Code for variables, functions and classes.
//!
//! Closures are flat: each holds its own copy of the variables that it mentions, and so keeps
//! nothing else alive. A variable that is also assigned lives in a cell, and the copies share that.

use std::mem::replace;

use glasslox_gc::Tag;

use super::Generator;
use super::frame::Frame;
use crate::bytecode::*;
use crate::compiler::ast::{ClassNode, ExprId, FunctionNode, Member, Name, VarId};
use crate::compiler::scanner::Token;
use crate::object::layout;

impl Generator<'_, '_> {
    pub(super) fn var_declaration(&mut self, name: Name, value: ExprId) {
        if let Some(variable) = name.local {
            self.compute(value, self.frame.top());
            self.declare(name.token, variable);
        } else {
            let (live, src) = (self.frame.live, self.operand(value));
            self.define(name, src);
            self.frame.live = live;
        }
    }

    pub(super) fn function_declaration(&mut self, name: Name, node: &FunctionNode) {
        // A function that is never replaced finds itself in `r0`, and need not capture itself.
        let constant = name.local.filter(|&variable| !self.ast[variable].assigned);
        if constant.is_none() {
            self.declare_nil(name);
        }
        let function = self.function(node, constant, None);
        self.emit(name.token, Instr::Closure { dst: self.frame.top(), function });
        if let Some(variable) = constant {
            self.declare(name.token, variable);
        } else {
            let (live, src) = (self.frame.live, self.frame.claim());
            self.define(name, src);
            self.frame.live = live;
        }
    }

    pub(super) fn class_declaration(&mut self, node: &ClassNode) {
        let name = node.name;
        // A class that is never replaced is made in its variable, where its methods capture it.
        let constant = name.local.filter(|&variable| !self.ast[variable].assigned);
        let (first, live) = (self.frame.top(), self.frame.live + name.local.is_some() as usize);
        // The variable lies below `super`, so it needs a value first.
        let declared_early = constant.is_none() || node.superclass.is_some();
        if declared_early {
            self.declare_nil(name);
        }
        let superclass = node.superclass.map(|(variable, value)| {
            self.compute(value, self.frame.top());
            self.declare(name.token, variable)
        });
        let dst = constant.map_or(self.frame.top(), |variable| {
            self.registers[variable.0 as usize] = first;
            first
        });

        let class = self.class(node, superclass);
        let at = node.superclass.map_or(name.token, |(_, value)| self.ast[value].token);
        self.emit(at, Instr::Class { dst, class });
        match constant {
            Some(_) if declared_early => {}
            Some(variable) => _ = self.declare(name.token, variable),
            None => {
                self.frame.claim();
                self.define(name, dst);
            }
        }

        for member in &node.members {
            if let &Member::StaticField(field, value) = member {
                let (live, src) = (self.frame.live, self.operand(value));
                let cache = self.cache(Some(field));
                self.emit(field, Instr::SetProperty { object: dst, src, cache });
                self.frame.live = live;
            }
        }
        self.frame.end_scope(live);
    }

    /// Makes the first free register, which has just been set, into a variable.
    fn declare(&mut self, at: Token, variable: VarId) -> Reg {
        let register = self.add_local(variable);
        self.move_to_cell(at, variable);
        register
    }

    fn add_local(&mut self, variable: VarId) -> Reg {
        let register = self.frame.add_local(self.ast[variable].name);
        self.registers[variable.0 as usize] = register;
        register
    }

    fn move_to_cell(&mut self, at: Token, variable: VarId) {
        if self.ast[variable].in_cell() {
            let register = self.registers[variable.0 as usize];
            self.emit(at, Instr::NewCell { dst: register, src: register });
        }
    }

    /// Declares a local ahead of its value, which may capture it.
    fn declare_nil(&mut self, name: Name) {
        if let Some(variable) = name.local {
            self.load_nil(name.token);
            self.declare(name.token, variable);
        }
    }

    /// Gives its first value to a global, or to a local from `declare_nil`.
    fn define(&mut self, name: Name, src: Reg) {
        if let Some(variable) = name.local {
            return self.store(name.token, variable, src);
        }
        let global = self.global(name.token);
        self.emit(name.token, Instr::DefineGlobal { src, global });
    }

    fn class(&mut self, node: &ClassNode, superclass: Option<Reg>) -> ClassDeclId {
        let id = ClassDeclId(self.program.classes.len() as u32);
        let mut fields = Vec::from_iter(node.fields.iter().map(|&name| self.symbol(name)));
        fields.sort_unstable();
        fields.dedup();
        self.program.classes.push(ClassDecl {
            name: self.text(node.name.token).into(),
            file: self.errors.file,
            line: node.name.token.line,
            superclass,
            methods: Vec::new(),
            statics: Vec::new(),
            fields,
        });
        let (mut methods, mut statics) = (Vec::new(), Vec::new());
        for member in &node.members {
            match member {
                Member::StaticField(name, _) => statics.push((self.symbol(*name), None)),
                Member::Method(method) => {
                    let name = self.symbol(method.name);
                    let function = self.function(method, None, Some(id));
                    match method.kind {
                        FunctionKind::Static => statics.push((name, Some(function))),
                        _ => methods.push((name, function)),
                    }
                }
            }
        }
        let class = &mut self.program.classes[id.index()];
        (class.methods, class.statics) = (methods, statics);
        id
    }

    /// Compiles a function, in which the variable `itself` stands for its own closure.
    pub(super) fn function(
        &mut self,
        node: &FunctionNode,
        itself: Option<VarId>,
        class: Option<ClassDeclId>,
    ) -> FunctionId {
        let is_script = node.kind == FunctionKind::Script;
        let captured = Vec::from_iter(node.free.iter().copied().filter(|&v| Some(v) != itself));
        let capture = |&v: &VarId| Capture { name: self.ast[v].name.into(), from: self.locate(v) };
        let captures = captured.iter().map(capture).collect();

        let mut frame = Frame::default();
        let first_word = layout::closure::tag(0, captured.len()).first_slot() as u32;
        frame.outer.extend(captured.into_iter().zip((first_word..).map(CaptureFrom::Word)));
        frame.outer.extend(itself.map(|variable| (variable, CaptureFrom::Register(frame.top()))));
        frame.level = if is_script { 0 } else { self.frame.level + 1 };
        frame.claim();
        let enclosing = replace(&mut self.frame, frame);
        self.body(node);
        let frame = replace(&mut self.frame, enclosing);

        let id = FunctionId(self.program.functions.len() as u32);
        if id.0 > Tag::MAX_INDEX {
            self.refuse(node.name, &format!("Can't have more than {} functions.", id.0));
        }
        let name = if is_script { "script" } else { self.text(node.name) };
        let qualified_name = class.map_or(name.into(), |class| {
            format!("{}.{name}", self.program.classes[class.index()].name).into()
        });
        let registers = frame.registers as u16;
        let (code, locals) = frame.finish(self.program);
        self.program.functions.push(Function {
            name: name.into(),
            qualified_name,
            kind: node.kind,
            class,
            file: self.errors.file,
            line: node.name.line,
            last_line: node.closing_brace.line,
            arity: (node.inputs.len() - (node.kind == FunctionKind::Method) as usize) as u8,
            registers,
            code,
            captures,
            locals,
        });
        id
    }

    fn body(&mut self, node: &FunctionNode) {
        for &input in &node.inputs {
            let register = self.add_local(input);
            // `this` is the last input.
            self.frame.result = node.is_initializer.then_some(register);
        }
        node.inputs.iter().for_each(|&input| self.move_to_cell(node.name, input));
        node.body.iter().for_each(|&stmt| self.statement(stmt));
        if !self.frame.has_returned() {
            self.return_statement(node.closing_brace, None);
        }
    }
}
