//! The optimisations, in the order in which they run. Each is a function from a graph to a better
//! one, and the code is right without any of them.

mod barriers;
mod dead;
mod escape;
mod globals;
mod gvn;
mod hoist;
mod initialise;
mod phis;
mod polls;
mod ranges;
mod unbox;

use crate::Options;
use crate::ir::Graph;

/// What the builder does, unless that is switched off.
const WHILE_BUILDING: [&str; 5] = ["prune", "constants", "inline", "intrinsics", "megamorphic"];

/// How many facts about one value a pass looks at, so that its time stays linear.
const RECENT: usize = 32;

type Pass = (&'static str, fn(&mut Graph));

/// One pass makes work for another, so some run more than once.
const PASSES: &[Pass] = &[
    ("phis", phis::remove_trivial),
    ("gvn", gvn::number_values),
    ("phis", phis::remove_trivial),
    ("dead", dead::remove_unused),
    ("escape", escape::replace_scalars),
    ("globals", globals::promote),
    ("phis", phis::remove_trivial),
    ("dead", dead::remove_unused),
    ("unbox", unbox::unbox_phis),
    ("gvn", gvn::number_values),
    ("phis", phis::remove_trivial),
    ("hoist", hoist::hoist_invariants),
    ("gvn", gvn::number_values),
    ("dead", dead::remove_unused),
    ("ranges", ranges::drop_checks),
    ("polls", polls::lighten),
    ("initialise", initialise::fold_stores),
    ("barriers", barriers::elide),
];

/// The names that [`Options::disabled_passes`] accepts.
pub fn pass_names() -> impl Iterator<Item = &'static str> {
    let is_first = |&(i, pass): &(usize, &Pass)| PASSES[..i].iter().all(|other| other.0 != pass.0);
    WHILE_BUILDING
        .into_iter()
        .chain(PASSES.iter().enumerate().filter(is_first).map(|(_, pass)| pass.0))
}

/// Runs the passes. `watch` sees the graph as built, and then after each.
///
/// # Panics
/// If the IR is being verified, and is wrong.
pub fn optimise(graph: &mut Graph, options: &Options, mut watch: impl FnMut(&'static str, &Graph)) {
    let build: Pass = ("build", |_| {});
    for &(name, pass) in [build].iter().chain(PASSES).filter(|(name, _)| options.is_on(name)) {
        pass(graph);
        graph.tidy();
        if options.verify_ir
            && let Err(fault) = graph.verify()
        {
            panic!("the IR is wrong after `{name}`: {fault}");
        }
        watch(name, graph);
    }
}
