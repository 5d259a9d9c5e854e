use std::fs;

use gfxbin::analysis::{Demand, Launch, Limiter};
use gfxbin::isa::Processor;
use gfxbin::plumbing::Misfit;
use gfxbin_testkit::FIXTURES;

#[test]
fn occupancy_is_that_of_clang_23() {
    let recorded = fs::read_to_string(format!("{FIXTURES}/asm/occupancy.txt")).unwrap();
    assert!(recorded.lines().count() >= 40);
    for line in recorded.lines() {
        let columns: Vec<&str> = line.split(' ').collect();
        let [gpu, feature, ref figures @ ..] = columns[..] else { panic!("{line}") };
        let figures: Vec<u32> = figures.iter().map(|figure| figure.parse().unwrap()).collect();
        let [vgprs, sgprs, lds, smallest, largest, waves] = figures[..] else { panic!("{line}") };

        let mut demand = Demand::new(Processor::named(gpu).unwrap());
        demand.vgprs = vgprs;
        demand.sgprs = sgprs;
        demand.lds = lds;
        demand.workgroup_sizes = (smallest, largest);
        demand.workgroup_processor_mode &= feature != "+cumode";
        if feature == "+wavefrontsize64" {
            demand.wavefront_size = 64;
        }
        assert_eq!(demand.occupancy().waves, waves, "{line}");
    }
}

#[test]
fn the_next_step_lifts_every_limit_that_binds() {
    let mut demand = Demand::new(Processor::named("gfx906").unwrap());
    demand.vgprs = 31;
    demand.sgprs = 70;
    demand.workgroup_sizes = (64, 64);
    let step = demand.next_step().unwrap();
    assert_eq!((step.vgprs, step.sgprs, step.lds, step.waves), (3, 6, 0, 9));
    demand.workgroup_sizes = (1024, 1024);
    assert_eq!((demand.occupancy().limited_by, demand.next_step()), (Limiter::WorkgroupSize, None));
}

#[test]
fn sgprs_are_rounded_up_and_leave_room_for_the_trap_handler() {
    let waves = |sgprs, has_trap_handler| {
        let mut demand = Demand::new(Processor::named("gfx942").unwrap());
        demand.sgprs = sgprs;
        demand.has_trap_handler = has_trap_handler;
        demand.occupancy().waves
    };
    assert_eq!([80, 81, 92, 97, 106].map(|sgprs| waves(sgprs, true)), [8, 7, 7, 6, 6]);
    assert_eq!([96, 97].map(|sgprs| waves(sgprs, false)), [8, 7]);
}

/// The occupancy once so many VGPRs, SGPRs and bytes of LDS are saved.
fn waves_after(mut demand: Demand, [vgprs, sgprs, lds]: [u32; 3]) -> u32 {
    demand.vgprs -= vgprs;
    demand.sgprs -= sgprs;
    demand.launch.lds = Some(demand.total_lds() - lds);
    demand.occupancy().waves
}

#[test]
fn the_next_step_is_enough_and_no_less_would_do() {
    for gpu in ["gfx700", "gfx906", "gfx950", "gfx1100", "gfx1250"] {
        let mut steps = 0;
        for n in 0..500 {
            let mut demand = Demand::new(Processor::named(gpu).unwrap());
            demand.vgprs = n * 7 % 200;
            demand.sgprs = n * 11 % 104;
            // With the size of a workgroup known, a saving must make room for a whole one.
            demand.workgroup_sizes = (1, 64 << (n % 5));
            demand.launch = Launch { lds: Some(n * 151), workgroup_size: None };
            let Some(step) = demand.next_step() else { continue };
            steps += 1;
            let waves = waves_after(demand, [0; 3]);
            let saving = [step.vgprs, step.sgprs, step.lds];
            assert!(step.waves > waves, "{demand:?}");
            assert_eq!(waves_after(demand, saving), step.waves, "{demand:?}");
            for part in (0..3).filter(|&part| saving[part] > 0) {
                let mut less = saving;
                less[part] -= 1;
                assert_eq!(waves_after(demand, less), waves, "{demand:?}");
            }
        }
        assert!(steps > 100, "{gpu}");
    }
}

#[test]
fn a_workgroup_that_the_registers_cannot_hold_does_not_fit() {
    let mut demand = Demand::new(Processor::named("gfx906").unwrap());
    demand.vgprs = 128;
    demand.launch.workgroup_size = Some(512);
    assert_eq!((demand.occupancy().waves, demand.misfit()), (2, None));
    demand.launch.workgroup_size = Some(513);
    assert_eq!((demand.occupancy().waves, demand.misfit()), (0, Some(Misfit::Vgprs)));
}
