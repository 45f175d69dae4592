//! What an installed program needs and offers.

use std::fs;

use flumen::examples::FILES;

use crate::support::*;

#[test]
fn the_examples_are_copied_and_run_anywhere() {
    let folder = Folder::new();
    let copied = folder.flumen(&["examples", "far away/mine"]);
    assert_eq!((copied.code, &*copied.out), (0, ""));
    assert_mentions(&copied.err, &[&format!("Copied {} files to far away/mine.", FILES.len())]);
    for (name, content) in FILES {
        assert_eq!(fs::read(folder.path("far away/mine").join(name)).unwrap(), *content, "{name}");
    }
    assert_eq!(folder.flumen(&["run", "far away/mine/revenue.flumen"]).code, 0);
    assert_mentions(&folder.read("far away/mine/out/revenue.csv"), &["South,5,1421.97"]);
}

#[test]
fn copying_the_examples_keeps_what_is_there() {
    let folder = Folder::new().file("revenue.flumen", "mine").file("data/orders.csv", "");
    let copied = folder.flumen(&["examples", "."]);
    assert_mentions(&copied.err, &[&format!("Copied {} files to ., and kept 2", FILES.len() - 2)]);
    assert_eq!([folder.read("revenue.flumen"), folder.read("data/orders.csv")], ["mine", ""]);
}

#[cfg(unix)]
#[test]
fn copying_the_examples_writes_through_no_link() {
    let folder = Folder::new();
    std::os::unix::fs::symlink("elsewhere.flumen", folder.path("revenue.flumen")).unwrap();
    assert_eq!(folder.flumen(&["examples", "."]).code, 0);
    assert!(!folder.path("elsewhere.flumen").exists());
}

#[test]
fn a_file_in_place_of_the_examples_folder_is_an_error() {
    let folder = Folder::new().file("taken", "mine");
    let refused = folder.flumen(&["examples", "taken"]);
    assert_eq!((refused.code, &*folder.read("taken")), (1, "mine"));
    assert_mentions(&refused.err, &["Cannot copy the examples to taken", "a file, not a folder"]);
}

#[test]
fn each_shell_has_completions() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = Folder::new().flumen(&["completions", shell]).out;
        assert_mentions(&script, &["flumen", "preview", "memory"]);
        assert!(!script.contains("attached"), "{shell}");
    }
    // The command is the first word, not the one after a file.
    assert_mentions(&Folder::new().flumen(&["completions", "zsh"]).out, &["flumen-command-$line[1]"]);
    let refused = Folder::new().flumen(&["completions", "csh"]);
    assert_eq!(refused.code, 2);
    assert_mentions(&refused.err, &["csh", "bash"]);
}

#[cfg(target_os = "linux")]
#[test]
fn bash_completes_commands_options_and_choices() {
    let folder = Folder::new();
    let script = folder.flumen(&["completions", "bash"]).out;
    let offered = |line: &str| {
        let press_tab =
            r#"COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _flumen flumen "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}""#;
        folder.write("try", format!("{script}\nCOMP_WORDS=({line}); {press_tab}; echo -n \"${{COMPREPLY[*]}}\""));
        String::from_utf8(std::process::Command::new("bash").arg(folder.path("try")).output().unwrap().stdout).unwrap()
    };
    assert_eq!(offered("flumen pre"), "preview");
    assert_eq!(offered("flumen run a.flumen --rep"), "--report");
    assert_eq!(offered("flumen preview a.csv --format j"), "json");
}

#[cfg(target_os = "linux")]
#[test]
fn the_menu_entry_names_the_program_wherever_it_lies() {
    let folder = Folder::new();
    fs::create_dir(folder.path("my $5 tools")).unwrap();
    std::os::unix::fs::symlink(PROGRAM, folder.path("my $5 tools/flumen")).unwrap();
    let add = |program: &str| {
        let mut script = std::process::Command::new("sh");
        script.arg(project().join("assets/desktop/add-to-menu")).arg(program).current_dir(folder.path(""));
        script.env("XDG_DATA_HOME", folder.path("data")).output().unwrap()
    };
    assert!(!add("./missing").status.success() && !folder.path("data").exists());
    assert!(add("my $5 tools/flumen").status.success());
    assert_mentions(&folder.read("data/applications/flumen.desktop"), &[r#"/my \\$5 tools/flumen" %f"#, "Icon=flumen"]);
    assert_mentions(&folder.read("data/icons/hicolor/scalable/apps/flumen.svg"), &["<svg"]);
    assert_mentions(&folder.read("data/mime/packages/flumen.xml"), &["*.flumen"]);
}
