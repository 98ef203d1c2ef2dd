//! Finds the mutants (small deliberate changes to the code) that can be made in a source file. This
//! module walks the file's items, and `body` walks each function.

mod body;

use anyhow::{Result, anyhow};
use syn::visit::{self, Visit};
use syn::{Attribute, Block, Signature, Type};

use self::body::{BodyWalk, Mistake};
use super::SWITCHBOARD;
use super::operators::bytes;
use super::skips::{Skips, is_exempt};
use crate::campaign::mutant::{Mutant, Mutator, NUMBER, SourceFile};

/// Parses `file`, and fills in its `mutants` and `extras`. Returns the names of the modules in other
/// files that it declares as test-only or as skipped, so that those files can be left out.
pub(super) fn find(file: &mut SourceFile, skips: &Skips) -> Result<Vec<String>> {
    // syn would strip a `#!` line, which would shift all byte offsets. Turn it into a comment of
    // the same length instead.
    let mut text = file.text.clone();
    if text.starts_with("#!/") {
        text.replace_range(..2, "//");
    }
    let syntax = syn::parse_file(&text).map_err(|error| {
        anyhow!("{}:{} does not parse as Rust: {error}", file.name, error.span().start().line)
    })?;
    let mut finder = ItemWalk { file, skips, owners: Vec::new(), test_modules: Vec::new() };
    if !is_exempt(&syntax.attrs) {
        finder.visit_file(&syntax);
    }

    Ok(finder.test_modules)
}

struct ItemWalk<'f> {
    file: &'f mut SourceFile,
    skips: &'f Skips,
    /// The names of the modules, types, traits and functions that enclose the current item.
    owners: Vec<String>,
    test_modules: Vec<String>,
}

impl ItemWalk<'_> {
    fn inside(&mut self, owner: String, attributes: &[Attribute], walk: impl FnOnce(&mut Self)) {
        if !is_exempt(attributes) {
            self.owners.push(owner);
            walk(self);
            self.owners.pop();
        }
    }

    fn function(&mut self, attributes: &[Attribute], signature: &Signature, block: &Block) {
        self.inside(signature.ident.to_string(), attributes, |finder| {
            let function = finder.owners.join("::");
            if signature.constness.is_some() || finder.skips.covers_function(&function) {
                return;
            }
            let (mistakes, loops) = BodyWalk::of(signature, block, &finder.file.text, finder.skips);
            // Each loop counts its iterations, so that a hang is detected without a clock.
            let counter = format!(" {SWITCHBOARD}::burn();");
            finder.file.extras.extend(loops.into_iter().map(|byte| (byte, counter.clone())));
            for mistake in mistakes {
                let code = tokens(&finder.file.text[mistake.bytes.clone()]);
                let mutant = Mutant {
                    id: finder.file.new_id(&function, mistake.operator, &code),
                    around: around(&mistake),
                    function: function.clone(),
                    operator: mistake.operator,
                    bytes: mistake.bytes,
                    replacement: mistake.replacement,
                    deletes_jump: mistake.deletes_jump,
                    function_bytes: bytes(signature).start..bytes(block).end,
                };
                finder.file.mutants.push(mutant);
            }
            // Also visit any functions that are declared inside this function.
            finder.visit_block(block);
        });
    }
}

/// Returns the text to insert before and after the original code, to put a mistake behind a switch.
fn around(mistake: &Mistake) -> [String; 2] {
    let (on, new) = (format!("{SWITCHBOARD}::on({NUMBER})"), tokens(&mistake.replacement));
    match mistake.operator {
        Mutator::Delete => [format!("if !{on} {{ "), "; }".to_owned()],
        Mutator::True | Mutator::False => [
            format!("(if {on} {{ {new} }} else {{ {SWITCHBOARD}::unforced({NUMBER}, {new}, "),
            ") })".to_owned(),
        ],
        _ => [format!("(if {on} {{ {new} }} else {{ "), " })".to_owned()],
    }
}

/// Returns `code` reformatted as tokens on one line, without its comments.
fn tokens(code: &str) -> String {
    let stream: proc_macro2::TokenStream = code.parse().expect("it is part of a parsed file");
    stream.to_string()
}

fn type_name(of: &Type) -> String {
    match of {
        Type::Reference(reference) => type_name(&reference.elem),
        Type::Path(path) => {
            path.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default()
        }
        _ => "_".to_owned(),
    }
}

impl Visit<'_> for ItemWalk<'_> {
    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        if item.content.is_none() && is_exempt(&item.attrs) {
            self.test_modules.push(item.ident.to_string());
        }
        self.inside(item.ident.to_string(), &item.attrs, |it| visit::visit_item_mod(it, item));
    }

    fn visit_item_impl(&mut self, item: &syn::ItemImpl) {
        self.inside(type_name(&item.self_ty), &item.attrs, |it| visit::visit_item_impl(it, item));
    }

    fn visit_item_trait(&mut self, item: &syn::ItemTrait) {
        self.inside(item.ident.to_string(), &item.attrs, |it| visit::visit_item_trait(it, item));
    }

    fn visit_item_fn(&mut self, item: &syn::ItemFn) {
        self.function(&item.attrs, &item.sig, &item.block);
    }

    fn visit_impl_item_fn(&mut self, item: &syn::ImplItemFn) {
        self.function(&item.attrs, &item.sig, &item.block);
    }

    fn visit_trait_item_fn(&mut self, item: &syn::TraitItemFn) {
        if let Some(block) = &item.default {
            self.function(&item.attrs, &item.sig, block);
        }
    }
}
