use gfxbin_testkit::code_object;

use crate::harness::Sandbox;

fn page(sandbox: &Sandbox) -> String {
    String::from_utf8(sandbox.read("r.html")).unwrap()
}

#[test]
fn the_page_holds_every_kernel_and_refers_to_nothing() {
    let sandbox = Sandbox::new();
    sandbox.run("report libdemo.so -o r.html").ok();
    let page = page(&sandbox);
    let (_, data) = page.split_once(r#"type="application/json">"#).unwrap();
    let data: serde_json::Value =
        serde_json::from_str(data.split_once("</script>").unwrap().0).unwrap();
    let vgprs: Vec<_> =
        data["kernels"]["vgprs"].as_array().unwrap().iter().map(|n| n.to_string()).collect();
    assert_eq!(vgprs, sandbox.run("kernels libdemo.so --json").column("vgprs"));
    assert!(["http:", "https:", "src=", "href=", "url("].iter().all(|link| !page.contains(link)));
}

#[test]
fn names_from_a_binary_stay_text() {
    let sandbox = Sandbox::new().with("<u>", code_object("gfx942", "</script><img>"));
    sandbox.run("report <u> --baseline libdemo.so -o r.html").ok();
    let page = page(&sandbox);
    assert!(!page.contains("<img") && !page.contains("<u>"));
    assert!(page.contains("Lost gfx1100, with 4 kernels."));
}

#[test]
fn what_could_not_be_read_is_on_the_page() {
    let sandbox = Sandbox::new();
    sandbox.run("report libdemo.so missing -o r.html").says(2, "missing");
    assert!(page(&sandbox).contains("Not read: missing"));
    sandbox.run("report libdemo.so -o libdemo.so").says(2, "would replace an input");
}
