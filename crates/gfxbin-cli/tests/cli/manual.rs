//! The commands that the manual and the help show.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::harness::Sandbox;

fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

fn pages() -> Vec<PathBuf> {
    let files =
        ["", "docs"].into_iter().flat_map(|folder| fs::read_dir(root().join(folder)).unwrap());
    files
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension() == Some("md".as_ref()))
        .collect()
}

/// `page` with the real output after each `$ ` line of its `console` blocks.
#[cfg(unix)]
fn with_real_output(page: &str) -> String {
    let mut sandbox = Sandbox::new();
    for entry in fs::read_dir(root().join("examples")).unwrap().map(Result::unwrap) {
        let name = format!("examples/{}", entry.file_name().display());
        sandbox = sandbox.with(&name, fs::read(entry.path()).unwrap());
    }
    let folder = sandbox.path("").canonicalize().unwrap();
    let programs = Path::new(env!("CARGO_BIN_EXE_gfxbin")).with_file_name("");
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());

    let mut real = String::new();
    let mut is_console = false;
    for line in page.split_inclusive('\n') {
        let script = line.strip_prefix("$ ").filter(|_| is_console);
        if line.starts_with("```") {
            is_console = line == "```console\n";
        } else if is_console && script.is_none() {
            continue;
        }
        real.push_str(line);
        if let Some(script) = script {
            let mut shell = std::process::Command::new("sh");
            shell.args(["-c", &format!("exec 2>&1; {script}")]).current_dir(&folder);
            shell.env("PATH", &path).env("COLUMNS", "100").env("NO_COLOR", "1");
            let output = crate::harness::Output::of(&mut shell, b"");
            assert!(output.status < 2, "{script}{}", output.stdout);
            real.push_str(&output.stdout.replace(folder.to_str().unwrap(), "/src/gfxbin"));
        }
    }
    real
}

#[cfg(unix)]
#[test]
fn console_blocks_show_real_output() {
    for path in pages() {
        let page = fs::read_to_string(&path).unwrap();
        let real = with_real_output(&page);
        if page != real && std::env::var_os("BLESS").is_some() {
            fs::write(&path, real).unwrap();
        } else {
            let difference = page.lines().zip(real.lines()).find(|(shown, real)| shown != real);
            assert!(page == real, "{}: {difference:?}; BLESS=1 rewrites it", path.display());
        }
    }
}

/// Each command's `--help`, by the command's name.
fn helps() -> BTreeMap<String, String> {
    let sandbox = Sandbox::new();
    let overview = sandbox.run("--help").ok().stdout;
    let (_, commands) = overview.split_once("<COMMAND>\n").unwrap();
    let mut helps = BTreeMap::new();
    for line in commands.lines().take_while(|line| *line != "Options:") {
        let starts_command = line.starts_with("  ") && !line.starts_with("   ");
        if starts_command && let Some(name) = line.split_whitespace().next() {
            helps.insert(name.to_owned(), sandbox.run(&format!("{name} --help")).ok().stdout);
        }
    }
    helps
}

/// Examples whose files we do not have can still be checked for flags that do not exist.
#[test]
fn other_examples_use_real_flags() {
    let helps = helps();
    let mut text: String = pages().iter().map(|path| fs::read_to_string(path).unwrap()).collect();
    text.extend(helps.values().map(String::as_str));
    let text = text.replace("\\\n", " ");

    let mut checked = 0;
    for example in text.lines().filter_map(|line| line.trim().strip_prefix("gfxbin ")) {
        let mut words =
            example.split_whitespace().take_while(|word| !["|", ">", "#"].contains(word));
        let name = words.next().unwrap();
        let Some(help) = helps.get(name) else { continue };
        // What follows is the compiler's command line.
        if name == "launch" {
            continue;
        }
        let options = help.split("Examples:").next().unwrap();
        for word in words.filter(|word| word.starts_with('-')) {
            let flag = word.split('=').next().unwrap();
            assert!(options.contains(flag), "`gfxbin {name}` has no {flag}: {example}");
        }
        checked += 1;
    }
    assert!(checked > 40, "only {checked} examples were found");
}

#[test]
fn completions_and_man_pages_know_the_flags() {
    let sandbox = Sandbox::new();
    assert!(sandbox.run("completions bash").ok().stdout.contains("--strip-debug"));
    sandbox.run("man -o man").ok();
    assert!(
        String::from_utf8(sandbox.read("man/gfxbin-slim.1")).unwrap().contains("strip\\-debug")
    );
}

#[test]
fn links_lead_to_files() {
    for path in pages() {
        for rest in fs::read_to_string(&path).unwrap().split("](").skip(1) {
            let link = rest.split([')', '#']).next().unwrap();
            assert!(
                link.contains("://") || path.with_file_name(link).exists(),
                "{}: {link}",
                path.display()
            );
        }
    }
}
