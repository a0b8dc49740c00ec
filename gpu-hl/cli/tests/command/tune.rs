//! `gpu-hl tune`.

use crate::sandbox::{Sandbox, failed};

const START: &str = "gpu-hl tuning 1\n\n[cuda: A]\nscan.group = 64\nscan.items = 4\n";

#[test]
fn it_adds_a_family_to_the_file() {
    let sandbox = Sandbox::new(&[]);
    sandbox.write("tuning.txt", format!("{START}end"));
    let output = sandbox.print(&["tune", "columns", "--log2-items", "10", "--seconds", "1"]);
    assert!(
        output.starts_with("columns ") && !output.contains("the best of 1\n"),
        "{output}"
    );
    let stored = String::from_utf8(sandbox.read("tuning.txt")).unwrap();
    assert!(
        stored.starts_with(START)
            && stored.contains("[host: ")
            && stored.matches("columns.").count() == 3,
        "{stored}"
    );
    failed(
        sandbox.command(&["tune", "rows"]).output().unwrap(),
        1,
        "no family matches; there are reduce",
    );
}

#[test]
fn a_processor_has_nothing_to_tune() {
    let sandbox = Sandbox::new(&[]);
    let output = sandbox.print(&["tune"]);
    assert!(output.starts_with("there is nothing to tune"), "{output}");
    assert!(sandbox.names().is_empty());
}

#[test]
fn merging_keeps_all_and_later_files_win() {
    let sandbox = Sandbox::new(&[]);
    sandbox.write("a.txt", format!("{START}end"));
    sandbox.write(
        "b.txt",
        "gpu-hl tuning 1\n[cuda: A]\nscan.items = 8\n[cuda: B]\nsort.group = 256\nend",
    );
    sandbox.print(&["tune", "--merge", "a.txt", "b.txt", "-o", "c.txt"]);
    let expected = format!(
        "{}\n[cuda: B]\nsort.group = 256\n\nend\n",
        START.replace("items = 4", "items = 8")
    );
    assert_eq!(String::from_utf8(sandbox.read("c.txt")).unwrap(), expected);
}

#[test]
fn a_bad_file_is_reported_and_left_alone() {
    let sandbox = Sandbox::new(&[]);
    for (text, cause) in [(START, "cut off"), ("gpu-hl tuning 7\nend", "format 7")] {
        sandbox.write("tuning.txt", text);
        failed(
            sandbox.command(&["tune", "columns"]).output().unwrap(),
            1,
            cause,
        );
        failed(
            sandbox
                .command(&["tune", "--merge", "tuning.txt", "-o", "new.txt"])
                .output()
                .unwrap(),
            1,
            cause,
        );
        assert_eq!(
            (sandbox.read("tuning.txt"), sandbox.names().len()),
            (text.into(), 1)
        );
    }
}
