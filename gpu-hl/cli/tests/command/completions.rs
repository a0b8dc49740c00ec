//! `gpu-hl completions`.

use crate::sandbox::{Sandbox, failed, succeeded};

#[test]
fn every_shell_gets_the_options() {
    let sandbox = Sandbox::new(&[]);
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        assert!(
            sandbox
                .print(&["completions", shell])
                .contains("interleaved"),
            "{shell}"
        );
    }
    failed(
        sandbox.command(&["completions", "csh"]).output().unwrap(),
        2,
        "possible values: bash",
    );
}

#[test]
#[cfg(target_os = "linux")]
fn bash_completes_a_subcommand_and_its_option() {
    let sandbox = Sandbox::new(&[]);
    sandbox.write("script", sandbox.print(&["completions", "bash"]));
    let press_tab = r#". ./script; read -r _ function _ < <(complete -p gpu-hl | grep -o -e '-F .*')
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); $function gpu-hl "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}""#;
    for (typed, completed) in [
        (&["de"][..], "devices\n"),
        (&["run", "--int"], "--interleaved\n"),
    ] {
        let mut bash = sandbox.launcher("bash", &["-c", press_tab, "bash", "gpu-hl"]);
        assert_eq!(
            String::from_utf8(succeeded(bash.args(typed).output().unwrap())).unwrap(),
            completed
        );
    }
}
