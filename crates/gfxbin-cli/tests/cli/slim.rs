use std::fs;

use gfxbin_testkit::{FIXTURES, code_object};

use crate::harness::{Output, Sandbox};

fn unslimmable() -> Vec<u8> {
    fs::read(format!("{FIXTURES}/linked/no-spare-header.so")).unwrap()
}

#[test]
fn a_dry_run_gives_the_true_saving_and_writes_nothing() {
    let sandbox = Sandbox::new();
    let dry = sandbox.run("slim libdemo.so --keep gfx942 -o out.so --dry-run").ok();
    assert_eq!(sandbox.names("."), ["libdemo.so"]);
    let real = sandbox.run("slim libdemo.so --keep gfx942 -o out.so").ok();
    assert!(
        real.stdout.contains("Saved") && real.stdout == dry.stdout.replace("Would save", "Saved")
    );
    assert_eq!(sandbox.run("ls --json out.so").ok().column("target"), ["gfx942"]);

    let rows = sandbox.run("slim libdemo.so --keep gfx942 -n --json").ok();
    assert_eq!(rows.column("size_after"), [sandbox.read("out.so").len().to_string()]);
    assert_eq!(rows.column("removed"), [r#"["gfx90a:xnack-","gfx1100"]"#]);
}

#[test]
fn the_input_is_replaced_only_on_request() {
    let sandbox = Sandbox::new();
    let original = sandbox.read("libdemo.so");
    sandbox.run("slim libdemo.so --keep gfx942").says(2, "--in-place");
    sandbox.run("slim libdemo.so --keep gfx942 -o .").says(2, "only with --in-place");
    sandbox.run("slim libdemo.so --keep gfx942 -o ./libdemo.so").says(2, "only with --in-place");
    sandbox
        .run("slim libdemo.so --keep gfx1030 --in-place")
        .says(1, "has gfx90a:xnack-, gfx942, gfx1100");
    assert!(sandbox.read("libdemo.so") == original);

    Output::of(&mut sandbox.command("slim - --keep gfx942 -o piped.so"), &original).ok();
    sandbox.run("slim libdemo.so --keep gfx942 --in-place").ok();
    assert!(sandbox.read("libdemo.so") == sandbox.read("piped.so"));
    assert_eq!(sandbox.names("."), ["libdemo.so", "piped.so"]);
}

#[test]
fn notes_say_what_the_result_needs_and_what_was_not_there() {
    let sandbox = Sandbox::new().with("notes.txt", "text");
    sandbox.run("slim libdemo.so --compress -o out.so").says(0, "need ROCm 6.2 or later");
    sandbox.run("slim libdemo.so --drop gfx906 -n").says(0, "no code for gfx906 to drop");
    sandbox.run("slim notes.txt --keep gfx906 -o copy.txt").says(0, "no GPU code");
    assert_eq!(sandbox.read("copy.txt"), b"text");
}

#[test]
fn one_refused_file_leaves_a_directory_as_it_was() {
    let good = fs::read(format!("{FIXTURES}/linked/lld.so")).unwrap();
    let sandbox = Sandbox::new().with("in/a.so", &good).with("in/b.so", unslimmable());
    for destination in ["-o out", "--in-place"] {
        sandbox
            .run(&format!("slim in --keep gfx906 {destination}"))
            .says(2, "b.so: offset 0x40: no program");
        assert_eq!(sandbox.names("."), ["in", "libdemo.so"]);
        assert!(sandbox.names("in") == ["a.so", "b.so"] && sandbox.read("in/a.so") == good);
    }
    sandbox.run("slim in --keep gfx906 -o in/out").says(2, "inside the input");
    sandbox.run("slim in --keep gfx906 -o out --skip-refused").says(0, "left as it is");
    assert!(
        sandbox.read("out/a.so").len() < good.len() && sandbox.read("out/b.so") == unslimmable()
    );
    sandbox.run("slim in --keep gfx906 -o out --skip-refused").says(2, "exists already");
}

#[cfg(unix)]
#[test]
fn a_directory_keeps_its_modes_and_links() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

    let library = fs::read(gfxbin_testkit::DEMO).unwrap();
    let sandbox = Sandbox::new()
        .with("in/lib/a.so.1", &library)
        .with("in/loose.hsaco", code_object("gfx906", "k"))
        .with("in/run.sh", "true");
    let modes = [("lib/a.so.1", 0o555), ("run.sh", 0o750), ("lib", 0o710), ("", 0o751)];
    symlink("a.so.1", sandbox.path("in/lib/a.so")).unwrap();
    symlink("nowhere", sandbox.path("in/dangling")).unwrap();
    fs::hard_link(sandbox.path("in/lib/a.so.1"), sandbox.path("in/twin.so")).unwrap();
    fs::create_dir(sandbox.path("in/empty")).unwrap();
    for (name, mode) in modes {
        fs::set_permissions(sandbox.path("in").join(name), fs::Permissions::from_mode(mode))
            .unwrap();
    }
    let time = fs::metadata(sandbox.path("in/run.sh")).unwrap().modified().unwrap();

    for (destination, root) in [("-o out/", "out"), ("--in-place", "in")] {
        let words = "loose.hsaco: cannot remove 1 file";
        sandbox.run(&format!("slim in --keep gfx942 {destination}")).says(0, words);
        let (path, names) = (sandbox.path(root), sandbox.names(root));
        let metadata = |name| fs::metadata(path.join(name)).unwrap();
        assert_eq!(names, ["dangling", "empty", "lib", "loose.hsaco", "run.sh", "twin.so"]);
        assert!(modes.iter().all(|&(name, mode)| metadata(name).mode() & 0o7777 == mode));
        assert_eq!(fs::read_link(path.join("lib/a.so")).unwrap().to_str(), Some("a.so.1"));
        assert_eq!(metadata("twin.so").ino(), metadata("lib/a.so.1").ino());
        assert!(metadata("twin.so").len() < library.len() as u64);
        assert_eq!(metadata("run.sh").modified().unwrap(), time);
    }
}

#[test]
fn a_dry_run_lists_what_would_go_in_a_few_lines() {
    let mut sandbox = Sandbox::new()
        .with("in/gfx906/a.co", code_object("gfx906", "k"))
        .with("in/gfx906/table.csv", "a,b")
        .with("in/gfx942/a.co", code_object("gfx942", "k"));
    let few =
        sandbox.run("slim in --keep gfx942 -n").says(0, "table.csv: cannot remove 1 file (3 B)");
    assert!(few.stdout.lines().any(|line| line.contains("removed") && line.ends_with("a.co")));
    let kept = sandbox.run("slim in --keep gfx942 --keep-files -n").ok();
    assert!(kept.stdout.starts_with("Nothing to save"));

    for number in 0..99 {
        sandbox = sandbox.with(&format!("in/gfx906/{number}/b.co"), code_object("gfx906", "k"));
    }
    let many = sandbox.run("slim in --keep gfx942 -n").ok().stdout;
    assert!(many.lines().count() == 3 && many.contains("(100 files)"), "{many}");
    let deleted = sandbox.run("slim in --keep gfx942 -n --json").ok().column("deleted");
    assert_eq!(deleted.iter().filter(|deleted| *deleted == "true").count(), 100);
}

#[test]
fn a_uri_is_slimmed_as_the_bytes_that_it_names() {
    let sandbox = Sandbox::new();
    sandbox.run("slim libdemo.so --compress -o packed.so").ok();
    for file in ["libdemo.so", "packed.so"] {
        let uri = &sandbox.run(&format!("ls {file} -t gfx942 --json")).ok().column("uri")[0];
        sandbox.run(&format!("slim {uri} --keep gfx942 -o one.co")).ok();
        assert_eq!(sandbox.run("ls --json one.co").ok().column("target"), ["gfx942"]);
        sandbox.run(&format!("slim {uri} --keep gfx942 --in-place")).says(2, "only a file");
        sandbox.run(&format!("slim {uri} --keep gfx942 -o {file}")).says(2, "replace an input");
    }
}

#[test]
fn the_output_directory_is_made() {
    let sandbox = Sandbox::new();
    sandbox.run("slim libdemo.so --keep MI300X -o dist/").ok();
    assert_eq!(sandbox.run("ls --json dist/libdemo.so").ok().column("target"), ["gfx942"]);
    sandbox.run("report libdemo.so -o none/a.html").says(2, "its directory does not exist");
}
