//! Whether the HIP runtime would find code for a GPU, and which.

mod choice;

pub use choice::{
    Candidate, Fit, Obstacle, PLAIN_TABLE_LIMIT, candidates, choose, could_load, modes,
};
