//! Wraps hand-made machine code in a code object: `cargo run --example first_kernel answer.hsaco`

use gfxbin::code_object::builder::{Argument, CodeObjectBuilder, KernelBuilder};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // *out = 42, for gfx942. The pointer to the arguments arrives in s[0:1].
    let code: [&[u32]; 6] = [
        &[0xc006_0000, 0x0000_0000], // s_load_dwordx2 s[0:1], s[0:1], 0x0
        &[0x7e00_0280],              // v_mov_b32 v0, 0
        &[0x7e02_02aa],              // v_mov_b32 v1, 42
        &[0xbf8c_c07f],              // s_waitcnt lgkmcnt(0)
        &[0xdc70_8000, 0x0000_0100], // global_store_dword v0, v1, s[0:1]
        &[0xbf81_0000],              // s_endpgm
    ];
    let code: Vec<u8> = code.concat().into_iter().flat_map(u32::to_le_bytes).collect();

    let out = Argument::buffer().named("out");
    let kernel = KernelBuilder::new("answer", &code).registers(2, 3).argument(out);
    let object = CodeObjectBuilder::new("gfx942".parse()?)?.kernel(kernel)?.shared()?;

    let path = std::env::args_os().nth(1).ok_or("give the file to write")?;
    Ok(std::fs::write(path, object)?)
}
