//! The mutation operators: the ways in which a single expression can be changed. They go by syntax
//! alone, with no type information, so some of the resulting mutants will not compile.

use std::ops::Range;

use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprBinary, Lit, UnOp};

use crate::campaign::mutant::Mutator;

const CLAMPS: &[&str] = &["min", "max"];
/// Methods with no argument that return the next or the previous value, as in `index.next()`.
const STEPS: &[&str] = &["next", "prev", "previous", "pred", "succ"];
/// Methods with arguments that return their receiver increased, decreased or limited to a range.
const ADJUSTMENTS: &[&str] =
    &["clamp", "saturating_add", "saturating_sub", "wrapping_add", "wrapping_sub"];
/// Functions that create an empty value. Replacing a call to one of them with the type's default
/// would hardly change anything.
const MAKERS: &[&str] = &["default", "empty", "new", "with_capacity"];

/// How an expression is used, which decides how it can be mutated.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// The expression is evaluated only for its side effects, so it can be deleted.
    Effect,
    /// The expression is a condition. There is one mutant for each of the listed values, which
    /// replaces the condition with that value.
    Condition(&'static [bool]),
    /// The expression is a value that is stored, sent or returned, so it can be replaced with zero.
    Value,
    Other,
}

pub(super) const EITHER_WAY: Purpose = Purpose::Condition(&[true, false]);

pub(super) fn bytes(node: &impl Spanned) -> Range<usize> {
    node.span().byte_range()
}

/// Returns the mutations that replace the whole of `expr`, each as an operator and the new code.
/// `text` is the source of the file.
pub(super) fn mistakes(expr: &Expr, purpose: Purpose, text: &str) -> Vec<(Mutator, String)> {
    let mut found = Vec::new();
    match purpose {
        Purpose::Effect if is_action(expr) => return vec![deletion()],
        Purpose::Condition(values) if !binds(expr) => {
            let new_values = values.iter().filter(|&&value| literal_truth(expr) != Some(value));
            found.extend(new_values.map(|&value| forced(value)));
        }
        Purpose::Value => found.extend(zero(expr).map(|zero| (Mutator::Zero, zero.to_owned()))),
        _ => {}
    }
    if let Expr::Binary(comparison) = expr {
        found.extend(moved_boundary(comparison, text).map(|code| (Mutator::Boundary, code)));
    }
    for (operator, part) in parts_to_keep(expr) {
        let code = &text[bytes(part)];
        let binds_more_loosely =
            !matches!(expr, Expr::Binary(_)) && matches!(part, Expr::Binary(_) | Expr::Cast(_));
        found.push((operator, if binds_more_loosely { format!("({code})") } else { code.into() }));
    }
    found
}

pub(super) fn deletion() -> (Mutator, String) {
    (Mutator::Delete, "()".to_owned())
}

fn forced(value: bool) -> (Mutator, String) {
    (if value { Mutator::True } else { Mutator::False }, value.to_string())
}

fn moved_boundary(comparison: &ExprBinary, text: &str) -> Option<String> {
    let moved = match comparison.op {
        BinOp::Lt(_) => "<=",
        BinOp::Le(_) => "<",
        BinOp::Gt(_) => ">=",
        BinOp::Ge(_) => ">",
        _ => return None,
    };
    let (left, right) = (&text[bytes(&comparison.left)], &text[bytes(&comparison.right)]);
    // In `a as T < b`, Rust would read the `<` as the start of generic arguments for `T`, so the
    // left side needs parentheses.
    let ends_in_type = moved == "<" && left.contains(" as ");
    Some(if ends_in_type {
        format!("({left}) < {right}")
    } else {
        format!("{left} {moved} {right}")
    })
}

/// If `expr` adds to, subtracts from or limits a value, returns the operands that can replace it.
/// For example, `a + 1` can become `a`, and `a.min(b)` can become `a` or `b`.
fn parts_to_keep(expr: &Expr) -> Vec<(Mutator, &Expr)> {
    match expr {
        Expr::Binary(sum) => match (sum.op, &*sum.left) {
            (BinOp::Add(_), Expr::Lit(_)) => vec![(Mutator::Drop, &*sum.right)],
            (BinOp::Add(_) | BinOp::Sub(_), left) => vec![(Mutator::Drop, left)],
            _ => Vec::new(),
        },
        Expr::MethodCall(call) => {
            let is_among = |names: &[&str]| names.iter().any(|name| call.method == name);
            let dropped = (Mutator::Drop, &*call.receiver);
            match call.args.first() {
                Some(argument) if is_among(CLAMPS) => vec![dropped, (Mutator::Argument, argument)],
                Some(_) if is_among(ADJUSTMENTS) => vec![dropped],
                None if is_among(STEPS) => vec![dropped],
                _ => Vec::new(),
            }
        }
        Expr::Call(call) if call.args.len() == 2 && CLAMPS.contains(&&*last_name(&call.func)) => {
            vec![(Mutator::Drop, &call.args[0]), (Mutator::Argument, &call.args[1])]
        }
        _ => Vec::new(),
    }
}

/// Returns code for a zero of the same type as `expr`: `0`, `None` or `Default::default()`. Returns
/// `None` if `expr` is already such a value, or if its type probably has no default.
fn zero(expr: &Expr) -> Option<&'static str> {
    const DEFAULT: &str = "Default::default()";
    match expr {
        Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. }) => {
            (number.base10_digits() != "0").then_some("0")
        }
        Expr::Call(call) => match &*last_name(&call.func) {
            "Some" => Some("None"),
            name if MAKERS.contains(&name) || is_constructor(&call.func) => None,
            _ => Some(DEFAULT),
        },
        Expr::Path(_) => (!is_constructor(expr) && last_name(expr) != "self").then_some(DEFAULT),
        Expr::Binary(_)
        | Expr::Cast(_)
        | Expr::Field(_)
        | Expr::Index(_)
        | Expr::MethodCall(_)
        | Expr::Unary(_) => Some(DEFAULT),
        _ => None,
    }
}

fn last_name(expr: &Expr) -> String {
    let Expr::Path(path) = expr else { return String::new() };
    path.path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default()
}

/// Guesses from its capital letter whether a path names a struct, an enum variant or a constant.
pub(super) fn is_constructor(expr: &Expr) -> bool {
    last_name(expr).starts_with(char::is_uppercase)
}

fn literal_truth(expr: &Expr) -> Option<bool> {
    match expr {
        Expr::Lit(syn::ExprLit { lit: Lit::Bool(truth), .. }) => Some(truth.value),
        _ => None,
    }
}

/// Whether its syntax alone shows that an expression is a `bool`.
pub(super) fn is_boolean(expr: &Expr) -> bool {
    use BinOp::{And, Eq, Ge, Gt, Le, Lt, Ne, Or};
    match expr {
        Expr::Binary(both) => {
            matches!(both.op, And(_) | Or(_) | Eq(_) | Ne(_) | Lt(_) | Le(_) | Gt(_) | Ge(_))
        }
        Expr::Unary(not) => matches!(not.op, UnOp::Not(_)) && is_boolean(&not.expr),
        Expr::Paren(inner) => is_boolean(&inner.expr),
        Expr::Macro(call) => call.mac.path.is_ident("matches"),
        _ => literal_truth(expr).is_some(),
    }
}

/// Whether a condition contains a `let`. Such a condition cannot be replaced with `true` or
/// `false`, because the variables that it binds would disappear.
pub(super) fn binds(condition: &Expr) -> bool {
    match condition {
        Expr::Binary(both) => binds(&both.left) || binds(&both.right),
        _ => matches!(condition, Expr::Let(_)),
    }
}

pub(super) fn is_jump(expr: &Expr) -> bool {
    matches!(expr, Expr::Return(_) | Expr::Break(_) | Expr::Continue(_))
}

/// Whether a statement should get a mutant that deletes it whole. Other statements, such as a
/// `match`, are better mutated part by part.
fn is_action(expr: &Expr) -> bool {
    match expr {
        // A binary expression that is used as a statement is a compound assignment, such as `+=`.
        Expr::Binary(_) => true,
        Expr::Assign(_) | Expr::Await(_) | Expr::Try(_) | Expr::ForLoop(_) => true,
        Expr::Call(_) | Expr::MethodCall(_) | Expr::Macro(_) => true,
        Expr::If(branch) => binds(&branch.cond) && branch.else_branch.is_none(),
        _ => is_jump(expr),
    }
}
