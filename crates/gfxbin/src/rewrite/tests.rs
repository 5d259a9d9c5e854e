//! The engine under a policy that is not slim's.

use gfxbin_testkit::{Bundle, aks2, ar, code_object, zip};

use super::*;
use crate::base::ErrorKind;
use crate::image::ImageSet;
use crate::walk::{Node, Walk};

/// Gives gfx906 new code and drops gfx803.
struct Patching {
    code: Vec<u8>,
}

impl Policy for Patching {
    const VERB: &str = "patch";
    type Note = ();
    type Report = String;

    fn decide_set(&self, set: &ImageSet, _: Place) -> Result<SetDecision<()>> {
        let entries = set.entries().iter().map(|entry| match entry.target().map(|t| t.as_str()) {
            Some("gfx906") => Decision::Replace(self.code.clone().into()),
            Some("gfx803") => Decision::Drop,
            _ => Decision::Keep,
        });
        Ok(SetDecision { entries: entries.collect(), note: () })
    }

    fn report(&self, file: FileOutcome<()>) -> String {
        file.location.file()
    }
}

/// The output's bytes, and the files that were reported.
pub(super) fn patch(input: Vec<u8>, code: &[u8]) -> Result<(Vec<u8>, Vec<String>)> {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("out");
    let outcome = rewrite(
        &Input::Memory("input".into(), input.into()),
        &WriteMode::CopyTo(output.clone()),
        &Patching { code: code.to_vec() },
        &RewriteOptions::default(),
    );
    assert_eq!(output.exists(), outcome.is_ok());
    outcome.map(|outcome| (std::fs::read(output).unwrap(), outcome.reports))
}

fn bundle() -> Bundle {
    Bundle::hip("k", &["gfx803", "gfx906", "gfx1100"])
}

#[test]
fn images_are_kept_dropped_and_replaced() {
    let code = code_object("gfx906", "a_kernel_with_a_much_longer_name");
    for deflate in [false, true] {
        let members: [(&str, &[u8]); 3] =
            [("notes", b"old"), ("plain", &bundle().binary()), ("packed", &bundle().compressed())];
        let (output, reports) = patch(zip(deflate, &members), &code).unwrap();
        assert_eq!(reports, ["input!plain", "input!packed"]);

        let output = Node::in_memory("output", output.into());
        let notes =
            crate::walk::members_of(&output, crate::walk::FileFormat::Zip).remove(0).unwrap();
        assert_eq!(*notes.stored().unwrap().open().unwrap().data, *b"old");

        let images = Walk::new(Input::Memory("output".into(), output.data)).images();
        let images: Vec<_> = images.map(|image| image.unwrap().data().unwrap().to_vec()).collect();
        let kept = code_object("gfx1100", "k");
        assert!(images == [&code[..], &kept, &code, &kept]);
    }
}

#[test]
fn a_decision_that_cannot_be_carried_out_is_refused() {
    let code = code_object("gfx906", "k");
    let store = aks2(&[("k--Arch_gfx803", &code_object("gfx803", "k"))]);
    for (input, cause) in [
        (ar(&[("store", &store)]), "nothing would be left of the file"),
        (code_object("gfx803", "k"), "an image cannot be removed from here"),
    ] {
        let error = patch(input, &code).unwrap_err();
        assert_eq!((error.kind(), error.cause()), (ErrorKind::Unsupported, cause));
    }
}

#[test]
fn a_replacement_that_fails_the_check_is_not_written() {
    let error = patch(bundle().binary(), &code_object("gfx942", "k")).unwrap_err();
    assert!(error.cause().starts_with("the result failed its check"), "{error}");
}
