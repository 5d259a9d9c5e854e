use gfxbin_testkit::{Bundle, code_object, hip_id};
use serde_json::Value;

use crate::harness::{Output, Sandbox};

fn page(sandbox: &Sandbox) -> String {
    String::from_utf8(sandbox.read("r.html")).unwrap()
}

fn data(sandbox: &Sandbox) -> Value {
    let page = page(sandbox);
    let (_, data) = page.split_once(r#"type="application/json">"#).unwrap();
    serde_json::from_str(data.split_once("</script>").unwrap().0).unwrap()
}

/// The value of `key` in each object of an array.
fn column<'a>(rows: &'a Value, key: &str) -> Vec<&'a str> {
    rows.as_array().unwrap().iter().map(|row| row[key].as_str().unwrap()).collect()
}

#[test]
fn the_page_holds_every_kernel_and_refers_to_nothing() {
    let sandbox = Sandbox::new();
    sandbox.run("report libdemo.so -o r.html").ok();
    let page = page(&sandbox);
    let data = data(&sandbox);
    let vgprs: Vec<_> =
        data["kernels"]["vgprs"].as_array().unwrap().iter().map(|n| n.to_string()).collect();
    assert_eq!(vgprs, sandbox.run("kernels libdemo.so --json").column("vgprs"));
    assert!(["http:", "https:", "src=", "href=", "url("].iter().all(|link| !page.contains(link)));
}

#[cfg(unix)]
#[test]
fn names_from_a_binary_stay_text() {
    let sandbox = Sandbox::new().with("<u>", code_object("gfx942", "</script><img>"));
    sandbox.run("report <u> --baseline libdemo.so -o r.html").ok();
    let page = page(&sandbox);
    assert!(!page.contains("<img") && !page.contains("<u>"));
    assert!(page.contains("2 regressions"));
}

#[test]
fn what_could_not_be_read_is_on_the_page() {
    let sandbox = Sandbox::new();
    sandbox.run("report libdemo.so missing -o r.html").says(2, "missing");
    assert!(page(&sandbox).contains("Not read: missing"));
    sandbox.run("report libdemo.so -o libdemo.so").says(2, "would replace an input");
}

#[test]
fn a_baseline_that_proves_nothing_never_shows_no_regressions() {
    let sandbox = Sandbox::new()
        .with("empty", "")
        .with("cut", "{\"target\":")
        .with("bare", r#"{"target":"gfx942","name":"_Z5saxpyfPKfPfi"}"#);
    for baseline in ["missing", "empty", "cut", "bare"] {
        let args = format!("report libdemo.so -k saxpy --baseline {baseline} -o r.html");
        sandbox.run(&args).says(2, "error");
        let page = page(&sandbox);
        assert!(page.contains("cannot tell") && !page.contains("0 regressions"), "{baseline}");
    }
}

#[test]
fn the_page_replaces_no_gpu_code() {
    let library = code_object("gfx942", "k");
    let sandbox = Sandbox::new().with("d/a.so", &library).with("d/b.so", &library);
    sandbox.run("report -o d/a.so d/b.so").says(2, "GPU code");
    sandbox.run("report d -o d/a.so").says(2, "d/a.so");
    assert_eq!(sandbox.read("d/a.so"), library);
}

#[test]
fn the_matrix_has_the_gpus_that_are_asked_for_even_of_a_stream() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("report - --runs-on MI300X,gfx906 -o r.html");
    Output::of(&mut command, &sandbox.read("libdemo.so")).ok();
    let gpus = &data(&sandbox)["support"]["gpus"];
    assert_eq!(column(gpus, "name"), ["gfx942", "gfx906"]);
    assert_eq!(column(gpus, "verdict"), ["yes", "no"]);
    sandbox.run("report libdemo.so --runs-on MI3 -o r.html").says(2, "MI3");
}

#[test]
fn a_generic_target_stands_for_its_gpus_in_the_matrix() {
    let bundle = Bundle::default().entry(&hip_id("gfx11-generic"), code_object("gfx1100", "k"));
    let sandbox = Sandbox::new().with("k.co", bundle.binary());
    sandbox.run("report k.co -o r.html").ok();
    let data = data(&sandbox);
    let gpus = column(&data["support"]["gpus"], "name");
    assert!(gpus.contains(&"gfx1103") && !gpus.contains(&"gfx11-generic"), "{gpus:?}");
}

#[test]
fn a_kernel_that_spills_is_explained_as_the_command_does() {
    let sandbox = Sandbox::new();
    sandbox.run("report libdemo.so -t gfx942 -o r.html").ok();
    let explained = sandbox.run("explain libdemo.so -t gfx942 -k fir<144> --json").rows();
    assert_eq!(data(&sandbox)["hot_spots"][0]["explanation"], explained[0]);
}
