//! Makes a loadable code object of one kernel: `cargo run --example first_kernel answer.hsaco`

use gfxbin::asm::Options;
use gfxbin::code_object::builder::{Argument, CodeObjectBuilder};

/// `*out = 42`. The pointer to the arguments arrives in `s[0:1]`.
const ANSWER: &str = "
    s_load_dwordx2 s[0:1], s[0:1], 0
    v_mov_b32 v0, 0
    v_mov_b32 v1, 42
    s_waitcnt lgkmcnt(0)
    global_store_dword v0, v1, s[0:1]
    s_endpgm
";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let builder = CodeObjectBuilder::new("gfx942".parse()?)?;
    let kernel = builder.assemble("answer", ANSWER, &Options::default())?;
    let object = builder.kernel(kernel.argument(Argument::buffer().named("out")))?.shared()?;

    let path = std::env::args_os().nth(1).ok_or("give the file to write")?;
    Ok(std::fs::write(path, object)?)
}
