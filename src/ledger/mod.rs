//! The per-user append log of one checkout, with the images that it names.

mod image;

pub use image::{Image, ImageId, Images, OnDisk, Stamp};
