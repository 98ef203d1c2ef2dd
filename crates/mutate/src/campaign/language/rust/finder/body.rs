//! Finds the possible mutations in the body of one function. The walk works out the `Purpose` of
//! each expression (a statement, a condition or a value), which decides how it can be mutated.

use std::mem::replace;
use std::ops::Range;

use syn::visit::{self, Visit};
use syn::{BinOp, Block, Expr, Pat, ReturnType, Signature, Stmt, Type};

use crate::campaign::language::rust::operators::{self, EITHER_WAY, Purpose, bytes, is_jump};
use crate::campaign::language::rust::skips::Skips;
use crate::campaign::mutant::Mutator;

pub(super) struct Mistake {
    pub(super) operator: Mutator,
    pub(super) bytes: Range<usize>,
    pub(super) replacement: String,
    pub(super) deletes_jump: bool,
}

pub(super) struct BodyWalk<'w> {
    text: &'w str,
    skips: &'w Skips,
    /// The purpose of the value that the current function or closure returns.
    result: Purpose,
    /// The boolean variables whose value is fixed as long as no planted bug is on, each with that
    /// value.
    settled: Vec<(String, bool)>,
    /// The variables declared without a value. Deleting an assignment to one of them would leave it
    /// uninitialised, so those assignments are not deleted.
    unset: Vec<String>,
    /// The bytes of a statement that is the whole body of an `if` or a `for` loop. It gets no
    /// deletion of its own, because a mutant of the `if` or the loop already has the same effect.
    lone_statement: Option<Range<usize>>,
    mistakes: Vec<Mistake>,
    loops: Vec<usize>,
}

fn purpose_of_result(output: &ReturnType) -> Purpose {
    let ReturnType::Type(_, result) = output else { return Purpose::Effect };
    match &**result {
        Type::Path(path) if path.path.is_ident("bool") => EITHER_WAY,
        Type::Path(path) if path.path.segments.iter().any(|part| part.ident == "Result") => {
            Purpose::Other
        }
        Type::Path(_) | Type::Tuple(_) => Purpose::Value,
        _ => Purpose::Other,
    }
}

impl<'w> BodyWalk<'w> {
    /// Returns the possible mutations of a function, and the offset of the first byte inside the
    /// body of each of its loops.
    pub(super) fn of(
        signature: &Signature,
        block: &Block,
        text: &'w str,
        skips: &'w Skips,
    ) -> (Vec<Mistake>, Vec<usize>) {
        let mut walk = Self {
            text,
            skips,
            result: purpose_of_result(&signature.output),
            settled: Vec::new(),
            unset: Vec::new(),
            lone_statement: None,
            mistakes: Vec::new(),
            loops: Vec::new(),
        };
        walk.block(block, walk.result);
        (walk.mistakes, walk.loops)
    }

    fn settled(&self, condition: &Expr) -> Option<bool> {
        self.skips.settled(condition, &self.settled)
    }

    fn is_left_alone(&self, expr: &Expr) -> bool {
        self.skips.covers(expr) || self.settled(expr).is_some() || matches!(expr, Expr::Const(_))
    }

    fn add(&mut self, (operator, replacement): (Mutator, String), bytes: Range<usize>, jump: bool) {
        if operator != Mutator::Delete || self.lone_statement.as_ref() != Some(&bytes) {
            self.mistakes.push(Mistake { operator, bytes, replacement, deletes_jump: jump });
        }
    }

    fn block(&mut self, block: &Block, purpose: Purpose) {
        for (place, statement) in block.stmts.iter().enumerate() {
            let is_last = place + 1 == block.stmts.len();
            // Skip statements with attributes, because a `#[cfg]` may remove them from the build.
            if self.text[bytes(statement)].starts_with('#') {
                continue;
            }
            match statement {
                Stmt::Local(local) => self.local(local),
                Stmt::Expr(expr, None) if is_last => self.expression(expr, purpose),
                // Do not delete this `return`, `break` or `continue`. The block may have to produce
                // a value, and would not compile without the jump.
                Stmt::Expr(expr, _) if is_jump(expr) && purpose != Purpose::Effect => {
                    self.expression(expr, Purpose::Other);
                }
                Stmt::Expr(expr, _) => self.expression(expr, Purpose::Effect),
                Stmt::Macro(call) if self.skips.covers_macro(&call.mac) => {}
                Stmt::Macro(call) if call.semi_token.is_some() => {
                    self.add(operators::deletion(), bytes(&call.mac), false);
                }
                _ => {}
            }
        }
    }

    fn local(&mut self, local: &syn::Local) {
        let pattern = if let Pat::Type(typed) = &local.pat { &*typed.pat } else { &local.pat };
        if let Pat::Ident(variable) = pattern {
            let name = variable.ident.to_string();
            let value = local.init.as_ref().and_then(|init| self.settled(&init.expr));
            self.settled.retain(|(known, _)| *known != name);
            match value {
                Some(value) if variable.mutability.is_none() => self.settled.push((name, value)),
                _ if local.init.is_none() => self.unset.push(name),
                _ => {}
            }
        }
        visit::visit_local(self, local);
    }

    fn expression(&mut self, expr: &Expr, mut purpose: Purpose) {
        if self.is_left_alone(expr) {
            return;
        }
        if matches!(purpose, Purpose::Value | Purpose::Other) && operators::is_boolean(expr) {
            purpose = EITHER_WAY;
        }
        // These expressions pass their purpose on to their parts, so the parts are mutated instead.
        // The only mutation of such an expression as a whole is to delete it.
        let hands_on = matches!(
            expr,
            Expr::Paren(_) | Expr::Block(_) | Expr::If(_) | Expr::Match(_) | Expr::Return(_)
        );
        if (purpose == Purpose::Effect || !hands_on) && !self.initialises(expr) {
            for mistake in operators::mistakes(expr, purpose, self.text) {
                self.add(mistake, bytes(expr), is_jump(expr));
            }
        }
        self.parts(expr, purpose);
    }

    fn initialises(&self, expr: &Expr) -> bool {
        let Expr::Assign(assignment) = expr else { return false };
        let Expr::Path(target) = &*assignment.left else { return false };
        self.unset.iter().any(|name| target.path.is_ident(name))
    }

    fn parts(&mut self, expr: &Expr, purpose: Purpose) {
        match expr {
            Expr::Paren(inner) => self.expression(&inner.expr, purpose),
            Expr::Block(inner) => self.block(&inner.block, purpose),
            Expr::If(branch) => self.branch(branch, purpose),
            Expr::Match(choice) => {
                self.expression(&choice.expr, Purpose::Other);
                choice.arms.iter().for_each(|arm| self.arm(arm, purpose));
            }
            Expr::While(repeat) => {
                self.expression(&repeat.cond, Purpose::Condition(&[false]));
                self.loop_body(&repeat.body);
            }
            Expr::ForLoop(each) => {
                self.expression(&each.expr, Purpose::Other);
                self.note_lone_statement(&each.body);
                self.loop_body(&each.body);
            }
            Expr::Loop(repeat) => self.loop_body(&repeat.body),
            Expr::Binary(both) if matches!(both.op, BinOp::And(_)) => self.operands(both, &[true]),
            Expr::Binary(both) if matches!(both.op, BinOp::Or(_)) => self.operands(both, &[false]),
            Expr::Unary(not) if matches!(purpose, Purpose::Condition(_)) => {
                self.expression(&not.expr, Purpose::Condition(&[]));
            }
            Expr::Return(exit) => exit.expr.iter().for_each(|it| self.expression(it, self.result)),
            Expr::Closure(closure) => {
                let outer_result = replace(&mut self.result, Purpose::Other);
                self.expression(&closure.body, Purpose::Other);
                self.result = outer_result;
            }
            Expr::Assign(assignment) if !matches!(*assignment.left, Expr::Infer(_)) => {
                self.expression(&assignment.left, Purpose::Other);
                self.expression(&assignment.right, Purpose::Value);
            }
            Expr::Tuple(tuple) if purpose == Purpose::Value => {
                tuple.elems.iter().for_each(|part| self.expression(part, purpose));
            }
            Expr::Struct(literal) => {
                let fields = literal.fields.iter().filter(|field| field.colon_token.is_some());
                fields.for_each(|field| self.expression(&field.expr, Purpose::Value));
            }
            Expr::Call(call) => call.args.iter().for_each(|argument| self.argument(argument)),
            Expr::MethodCall(call) => {
                self.expression(&call.receiver, Purpose::Other);
                call.args.iter().for_each(|argument| self.argument(argument));
            }
            // In `[value; length]`, the length must be a constant, so only the value is mutated.
            Expr::Repeat(array) => self.expression(&array.expr, Purpose::Other),
            _ => visit::visit_expr(self, expr),
        }
    }

    /// Walks one argument of a call. Only fields and constructor calls are treated as values that
    /// may be zeroed. A local variable is not, because it is mutated where it gets its value.
    fn argument(&mut self, argument: &Expr) {
        let is_state = match argument {
            Expr::Call(call) => operators::is_constructor(&call.func),
            _ => matches!(argument, Expr::Field(_)),
        };
        self.expression(argument, if is_state { Purpose::Value } else { Purpose::Other });
    }

    /// Walks the operands of `&&` or `||`, forcing each only to `values`: true for `&&`, and false
    /// for `||`. Forcing an operand the other way would be the same as forcing the whole condition.
    fn operands(&mut self, both: &syn::ExprBinary, values: &'static [bool]) {
        for (operand, other) in [(&both.left, &both.right), (&both.right, &both.left)] {
            let is_the_whole = self.settled(other).is_some();
            let is_a_chain = matches!(&**operand, Expr::Binary(inner) if same_logic(inner, both));
            let values = if is_the_whole || is_a_chain { &[] } else { values };
            self.expression(operand, Purpose::Condition(values));
        }
    }

    fn branch(&mut self, branch: &syn::ExprIf, purpose: Purpose) {
        let taken = self.settled(&branch.cond);
        self.expression(&branch.cond, EITHER_WAY);
        let Some((_, other)) = &branch.else_branch else {
            if !self.is_left_alone(&branch.cond) {
                self.note_lone_statement(&branch.then_branch);
            }
            if taken != Some(false) {
                self.block(&branch.then_branch, Purpose::Effect);
            }
            return;
        };
        if taken != Some(false) {
            self.block(&branch.then_branch, purpose);
        }
        if taken != Some(true) {
            self.expression(other, purpose);
        }
    }

    fn arm(&mut self, arm: &syn::Arm, purpose: Purpose) {
        if let Pat::Guard(guarded) = &arm.pat {
            if self.settled(&guarded.guard) == Some(false) {
                return;
            }
            self.expression(&guarded.guard, EITHER_WAY);
        }
        self.expression(&arm.body, purpose);
    }

    fn loop_body(&mut self, body: &Block) {
        self.loops.push(body.brace_token.span.open().byte_range().end);
        self.block(body, Purpose::Effect);
    }

    fn note_lone_statement(&mut self, block: &Block) {
        if let [Stmt::Expr(expr, _)] = &block.stmts[..] {
            self.lone_statement = Some(bytes(expr));
        }
    }
}

fn same_logic(a: &syn::ExprBinary, b: &syn::ExprBinary) -> bool {
    matches!((a.op, b.op), (BinOp::And(_), BinOp::And(_)) | (BinOp::Or(_), BinOp::Or(_)))
}

/// The default walk, for expressions that `parts` has no rule for. Attributes, types and patterns
/// are skipped, because they can hold only constants, which cannot be switched at run time.
impl Visit<'_> for BodyWalk<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        self.expression(expr, Purpose::Other);
    }

    fn visit_block(&mut self, block: &Block) {
        self.block(block, Purpose::Other);
    }

    fn visit_attribute(&mut self, _: &syn::Attribute) {}

    fn visit_generic_argument(&mut self, _: &syn::GenericArgument) {}

    fn visit_pat(&mut self, _: &Pat) {}

    fn visit_type(&mut self, _: &Type) {}
}
