//! Listing, asking why, and comparing.

use expect_test::expect;
use glasslox_stats::{Diff, Heap, Layout, Table};

use crate::fixtures::*;

#[test]
fn list_and_why() {
    let heap = diamond();
    let answers = [heap.list("Side", 9), heap.why("@4", 9), chain(99).why("Node", 9)];
    expect![[r#"
        == Side: 2 objects ==
          id  size  retained  made at   references
           2  24 B      24 B  a.lox:12  .below → List @4
           3  24 B      24 B  a.lox:12  .below → List @4
        --why ID shows who holds one of them.

        == Why @4 is alive ==
        List @4, made at a.lox:13, takes 100 B and retains 140 B.
        Path from a root: top.left.below

        It is referred to by:
          holder   through  holder's path
          Side @2  .below   top.left
          Side @3  .below   top.right

        It would be freed with any one of these, nearest first:
          object  retained  path
          Top @1     220 B  top

        == Why Node is alive ==
          count     bytes   share  an id  held as
             99  2.32 KiB  100.0%      1  head, and links from there
        Each object is counted under one path. --why ID shows all that hold it.
    "#]]
    .assert_eq(&answers.map(Result::unwrap).join("\n"));
    assert!(heap.why("99", 9).unwrap_err().contains("No object has the id 99"));
    assert!(heap.list("side", 9).unwrap_err().contains("List, Side, String, Top"));
}

/// A list of entries, each with a string, beside one more entry. Those before `first` are gone.
fn cache(first: u32, entries: u32) -> Heap {
    let elements = (first..entries).map(|n| ("7", 3 + 2 * n)).collect();
    let fixed = [("Cache", 24, vec![("entries", 1)]), ("List", 8 * u64::from(entries), elements)];
    let entry = |n| match n < first {
        true => [("Entry", 0, vec![]), ("String", 0, vec![])],
        false => [("Entry", 32, vec![("value", 4 + 2 * n)]), ("String", 40, vec![])],
    };
    let objects = fixed.into_iter().chain([("Entry", 9000, vec![])]);
    heap(&[("cache", 0), ("big", 2)], objects.chain((0..entries).flat_map(entry)))
}

#[test]
fn a_diff_of_one_run_matches_objects() {
    let diff = Diff::new(&cache(0, 10), &cache(3, 20)).unwrap();
    expect![[r#"
        == What grew ==
        Both dumps are of one run, so objects are matched by identity.
        In all, the heap changed by +584 B.
          class   new  freed  net   bytes  grew most at
          String   10      3   +7  +280 B  cache.entries[*].value
          Entry    10      3   +7  +224 B  cache.entries[*]
          List      0      0    0   +80 B  cache.entries
    "#]]
    .assert_eq(&diff.text(9));
    assert!(diff.exceeds(583) && !diff.exceeds(584));
    assert!(!Diff::new(&cache(3, 20), &cache(0, 10)).unwrap().exceeds(0));
}

#[test]
fn a_diff_of_two_runs_compares_classes() {
    let mut after = cache(3, 20);
    after.program.run_id = 2;
    let diff = Diff::new(&cache(0, 10), &after).unwrap();
    let entry = &diff.objects[1];
    assert_eq!(
        (entry.new, entry.freed, entry.bytes_delta, &*entry.path),
        (7, 0, 224, "cache.entries[*]")
    );
    assert!(!diff.same_run && diff.text(9).contains("different runs"));
}

#[test]
fn tables_fit_a_terminal_and_are_styled_only_on_request() {
    let report = report(diamond());
    let text = |width, styled| report.text(&Table::ALL, Layout { top: 9, width, styled });
    for width in 80..100 {
        assert!(text(Some(width), false).lines().all(|line| line.chars().count() <= width));
    }
    let narrow = text(Some(54), false);
    expect![[r#"
        == Who holds the memory ==
          retained   share  object      made at   path
             220 B  100.0%  Top         a.lox:11  top
             140 B   63.6%    List      a.lox:13
                    top.left.below
              40 B   18.2%      String  a.lox:14
                    top.left.below[0]
              24 B   10.9%    Side      a.lox:12  top.left
              24 B   10.9%    Side      a.lox:12  top.right
        retained: what would be freed with the object. An
        indented row is part of the one above."#]]
    .assert_eq(narrow.split("\n\n").nth(2).unwrap());
    assert!(!narrow.contains('\x1b') && text(None, true).starts_with("\x1b[1m== Summary"));
}
