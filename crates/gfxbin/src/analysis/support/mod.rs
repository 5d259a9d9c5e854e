//! Whether the HIP runtime would find code for a GPU, and which.

mod answer;
mod choice;
mod devices;

pub use answer::{Answer, Support, runs_on};
pub(crate) use choice::table_row_ends;
pub use choice::{
    Candidate, Fit, Obstacle, PLAIN_TABLE_LIMIT, candidates, choose, could_load, modes,
};
pub use devices::{TOPOLOGY, installed_gpus, named_gpus, parse_gpu};
