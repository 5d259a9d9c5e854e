use crate::harness::{Output, Sandbox};

#[test]
fn a_source_comes_back_with_no_flag_but_shared() {
    let sandbox = Sandbox::new();
    let source = sandbox.run("disasm --source libdemo.so -t gfx1100 -k saxpy").ok().stdout;
    assert_eq!(source.matches(".end_amdhsa_kernel").count(), 4);
    Output::of(&mut sandbox.command("asm --shared - -o again"), source.as_bytes()).ok();
    assert_eq!(sandbox.run("disasm --source again").ok().stdout, source);
}

#[test]
fn a_source_is_of_one_image() {
    let sandbox = Sandbox::new();
    let several = "3 images match, and a source is of one: choose with --target (gfx1100, ";
    assert_eq!(sandbox.run("disasm --source libdemo.so").says(2, several).stdout, "");
    sandbox.run("disasm --source libdemo.so -k nothing").says(1, "no kernel's name contains");
    sandbox.run("disasm --source libdemo.so -t gfx942 --json").says(2, "cannot be used with");
}
