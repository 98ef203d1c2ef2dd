//! Decides which code is not mutated: tests, formatting and logging, the calls that report a node's
//! state to the checks, and the branches that hold planted bugs.

use anyhow::Result;
use globset::GlobSet;
use syn::punctuated::Punctuated;
use syn::{Attribute, BinOp, Block, Expr, Macro, Meta, Pat, Stmt, Token, UnOp};

use crate::campaign::language::skips::patterns;

/// Patterns for the functions and macros that are never mutated. A name that ends in `!` is a
/// macro.
const ALWAYS_SKIPPED: &[&str] = &[
    "{main,fmt}",
    "{about,contents,observe,observe_*,promise}",
    "{dbg,eprint,eprintln,print,println,write,writeln}!",
    "{crit,debug,error,info,log,trace,warn}!",
    "{*assert*,fatal,panic,todo,unimplemented,unreachable}!",
];

pub(crate) struct Skips {
    calls: GlobSet,
    planted: GlobSet,
}

fn dotted_path(path: &syn::Path) -> String {
    path.segments.iter().map(|segment| segment.ident.to_string()).collect::<Vec<_>>().join(".")
}

/// Joins the names in a path or a field access with dots, as in `self.bug` or `Store.restore`. Any
/// other kind of expression becomes an empty string.
fn dotted(expr: &Expr) -> String {
    match expr {
        Expr::Path(path) => dotted_path(&path.path),
        Expr::Field(syn::ExprField { base, member: syn::Member::Named(name), .. }) => {
            format!("{}.{name}", dotted(base))
        }
        _ => String::new(),
    }
}

fn macro_name(call: &Macro) -> String {
    dotted_path(&call.path) + "!"
}

fn callee(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Call(call) => Some(dotted(&call.func)),
        Expr::MethodCall(call) => Some(format!("{}.{}", dotted(&call.receiver), call.method)),
        Expr::Macro(call) => Some(macro_name(&call.mac)),
        _ => None,
    }
}

impl Skips {
    pub(crate) fn new(calls: &[String], planted: &[String]) -> Result<Self> {
        Ok(Self {
            calls: GlobSet::new(patterns(calls, ALWAYS_SKIPPED)?)?,
            planted: GlobSet::new(patterns(planted, &[])?)?,
        })
    }

    /// Whether the function `name` is on the skip list, in which case its body is not mutated
    /// either.
    pub(super) fn covers_function(&self, name: &str) -> bool {
        self.calls.is_match(name.replace("::", "."))
    }

    pub(super) fn covers_macro(&self, call: &Macro) -> bool {
        self.calls.is_match(macro_name(call))
    }

    /// Whether `expr` is a call on the skip list, or a block, loop or `if` that only makes such
    /// calls.
    pub(super) fn covers(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Paren(inner) => self.covers(&inner.expr),
            Expr::Try(inner) => self.covers(&inner.expr),
            Expr::Unary(inner) => self.covers(&inner.expr),
            Expr::Block(inner) => self.covers_block(&inner.block),
            Expr::ForLoop(each) => self.covers_block(&each.body),
            Expr::If(branch) => {
                !handles_error(&branch.cond)
                    && self.covers_block(&branch.then_branch)
                    && branch.else_branch.as_ref().is_none_or(|(_, other)| self.covers(other))
            }
            _ => callee(expr).is_some_and(|name| self.calls.is_match(name)),
        }
    }

    fn covers_block(&self, block: &Block) -> bool {
        let is_covered = |statement: &Stmt| match statement {
            Stmt::Expr(expr, _) => self.covers(expr),
            Stmt::Macro(call) => self.covers_macro(&call.mac),
            _ => false,
        };
        !block.stmts.is_empty() && block.stmts.iter().all(is_covered)
    }

    /// Returns the value of a condition when no planted bug is on, or `None` if that alone does not
    /// decide it. For example, `self.bug.is(X) && a < b` is then always false. `variables` are the
    /// local variables whose values have been decided in the same way.
    pub(super) fn settled(&self, expr: &Expr, variables: &[(String, bool)]) -> Option<bool> {
        match expr {
            Expr::Paren(inner) => self.settled(&inner.expr, variables),
            Expr::Unary(not) if matches!(not.op, UnOp::Not(_)) => {
                self.settled(&not.expr, variables).map(|value| !value)
            }
            Expr::Binary(both) if matches!(both.op, BinOp::And(_) | BinOp::Or(_)) => {
                let decisive = matches!(both.op, BinOp::Or(_));
                let sides = [&both.left, &both.right].map(|side| self.settled(side, variables));
                if sides.contains(&Some(decisive)) {
                    return Some(decisive);
                }
                sides[0].and(sides[1])
            }
            Expr::Path(path) => {
                let variable = variables.iter().find(|(name, _)| path.path.is_ident(name));
                variable.map(|&(_, value)| value)
            }
            _ => callee(expr).filter(|name| self.planted.is_match(name)).map(|_| false),
        }
    }
}

/// Whether `condition` has the form `let Err(..) = work()`. Such an `if` is mutated even if its
/// body only logs, because the condition itself does real work.
fn handles_error(condition: &Expr) -> bool {
    let Expr::Let(test) = condition else { return false };
    matches!(&*test.pat, Pat::TupleStruct(pattern) if pattern.path.is_ident("Err"))
}

/// Whether an item must not be mutated because it is a test, is built only for tests, or has the
/// attribute `#[mutants::skip]` that cargo-mutants uses.
pub(super) fn is_exempt(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| {
        let path = attribute.path();
        path.segments.last().is_some_and(|segment| segment.ident == "test")
            || (path.is_ident("cfg") && needs_test(&attribute.meta))
            || is_skip_mark(&attribute.meta)
    })
}

/// Whether `attribute` is `mutants::skip`, either alone or inside a `cfg_attr`.
fn is_skip_mark(attribute: &Meta) -> bool {
    match attribute {
        Meta::List(list) if list.path.is_ident("cfg_attr") => any_argument(list, is_skip_mark),
        _ => dotted_path(attribute.path()) == "mutants.skip",
    }
}

fn any_argument(list: &syn::MetaList, test: fn(&Meta) -> bool) -> bool {
    let arguments = list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated);
    arguments.is_ok_and(|arguments| arguments.iter().any(test))
}

fn needs_test(condition: &Meta) -> bool {
    match condition {
        Meta::List(list) if list.path.is_ident("cfg") || list.path.is_ident("all") => {
            any_argument(list, needs_test)
        }
        _ => condition.path().is_ident("test"),
    }
}
