use std::fs;

use gfxbin::analysis::{Demand, Limiter};
use gfxbin::asm::{Options, assemble};
use gfxbin::code_object::CodeObject;
use gfxbin::code_object::descriptor::{Descriptor, Directives, Field};
use gfxbin::isa::Processor;
use gfxbin_testkit::{FIXTURES, patched};

fn recorded(name: &str) -> Vec<Vec<String>> {
    let text = fs::read_to_string(format!("{FIXTURES}/asm/{name}")).unwrap();
    let rows: Vec<_> = text.lines().map(|row| row.split(' ').map(String::from).collect()).collect();
    assert!(rows.len() >= 40);
    rows
}

#[test]
fn directives_encode_as_in_llvm_and_come_back() {
    for row in recorded("blocks.txt") {
        let gpu = Processor::named(&row[0]).unwrap();
        let pairs = row[1].split(',').map(|pair| pair.split_once('=').unwrap());
        let directives = pairs.fold(Directives::new(), |all, (name, value)| {
            all.with(Field::named(name).unwrap(), value.parse().unwrap())
        });
        let Ok(descriptor) = directives.encode(gpu, None) else {
            assert_eq!(row[2], "refused", "{row:?}");
            continue;
        };
        let hex: Vec<_> = descriptor.to_bytes()[44..].iter().map(|b| format!("{b:02x}")).collect();
        assert_eq!(hex.concat(), row[2], "{row:?}");
        assert_eq!(descriptor.directives(None).encode(gpu, None), Ok(descriptor), "{row:?}");
    }
}

#[test]
fn any_bit_survives_printing_and_assembling() {
    let file = fs::read(format!("{FIXTURES}/asm/kernels.hsaco")).unwrap();
    let first = |file: &[u8]| {
        let object = CodeObject::parse(file).unwrap();
        let symbol = object.descriptor_symbols().unwrap()[0];
        let listing = object.lister()(&symbol).unwrap();
        let bytes = patched(listing.bytes.to_vec(), Descriptor::ENTRY_OFFSET.start, &[0; 8]);
        let source = format!("{}{listing}", object.source_heading());
        (object.offset_of(&symbol).unwrap() as usize, bytes, source)
    };
    let (start, _, source) = first(&file);
    assert!(source.contains("  .amdhsa_next_free_vgpr 24\n") && source.contains("accum_offset 12"));
    for bit in 0..512 {
        let mut file = file.clone();
        file[start + bit / 8] ^= 1 << (bit % 8);
        let (_, bytes, source) = first(&file);
        assert_eq!(first(&assemble(&source, &Options::default()).unwrap()).1, bytes, "{source}");
    }
}

#[test]
fn the_old_sgpr_field_is_named() {
    let gpu = Processor::named("gfx1030").unwrap();
    let descriptor =
        Descriptor::from_bytes(gpu, &std::array::from_fn(|n| u8::from(n == 48) * 0xc2));
    assert_eq!(descriptor.vgprs(), 12);
    assert_eq!(
        descriptor.differences_from(&descriptor.directives(None), None),
        ["granulated_wavefront_sgpr_count is 3, and is reserved on gfx1030"]
    );
}

#[test]
fn occupancy_is_llcs() {
    for row in recorded("occupancy.txt") {
        let figure = |index: usize| row[index].parse::<u32>().unwrap();
        let mut demand = Demand::new(Processor::named(&row[0]).unwrap());
        (demand.vgprs, demand.sgprs, demand.lds) = (figure(2), figure(3), figure(4));
        demand.workgroup_sizes = (figure(5), figure(6));
        demand.workgroup_processor_mode &= row[1] != "+cumode";
        if row[1] == "+wavefrontsize64" {
            demand.wavefront_size = 64;
        }
        assert_eq!(demand.occupancy().waves, figure(7), "{row:?}");
    }
}

#[test]
fn the_next_step_lifts_every_limit_that_binds() {
    let mut demand = Demand::new(Processor::named("gfx906").unwrap());
    (demand.vgprs, demand.sgprs, demand.workgroup_sizes) = (31, 90, (64, 64));
    let step = demand.next_step().unwrap();
    assert_eq!((step.vgprs, step.sgprs, step.lds, step.waves), (3, 2, 0, 9));
    demand.workgroup_sizes = (1024, 1024);
    assert_eq!((demand.occupancy().limited_by, demand.next_step()), (Limiter::WorkgroupSize, None));
}
