//! Walking test inputs.

use gfxbin::{Error, Image, Input, Walk};

/// A walk over bytes that go by the name `input`.
pub fn walk(data: impl Into<Vec<u8>>) -> Walk {
    Walk::new([Input::Memory("input".into(), data.into().into())])
}

/// The images and the errors of a walk that also reads every image.
pub fn outcome(walk: &Walk) -> (Vec<Image>, Vec<Error>) {
    let (mut images, mut errors) = (Vec::new(), Vec::new());
    for result in walk.map_images(|image| image.data().map(|_| image.clone())) {
        result.map_or_else(|error| errors.push(error), |image| images.push(image));
    }
    (images, errors)
}

/// The images in `data`, which must give no error.
#[track_caller]
pub fn images(data: impl Into<Vec<u8>>) -> Vec<Image> {
    let (images, errors) = outcome(&walk(data));
    assert_eq!(errors, []);
    images
}

/// The target of each image, or `-`.
pub fn targets(images: &[Image]) -> Vec<&str> {
    images.iter().map(|image| image.target().map_or("-", |target| target.as_str())).collect()
}

pub fn payloads(images: &[Image]) -> Vec<Vec<u8>> {
    images.iter().map(|image| image.data().unwrap().to_vec()).collect()
}
