//! Paths that go on inside a package, as `Location::file` prints them: `pkg.whl!lib/libfoo.so`.

use std::io;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Input, Node};
use crate::base::platform::path_text;
use crate::base::{Error, ErrorKind, Location};

/// A member of a package, or a folder of members.
#[derive(Debug)]
pub(crate) struct MemberPath {
    /// A file, the folder of a container image, or standard input.
    pub package: Input,
    /// What follows the package's `!`, with a further one after each archive on the way.
    member: String,
}

impl MemberPath {
    /// `None` if `path` is there as it is, or if nothing before a `!` is.
    pub fn of(path: &Path) -> Option<Self> {
        let text = path.to_str().filter(|text| text.contains('!'))?;
        if path.symlink_metadata().is_ok() {
            return None;
        }
        text.rmatch_indices('!').find_map(|(at, _)| {
            let package = match &text[..at] {
                "-" => Input::Stdin,
                path if Path::new(path).exists() => Input::from(path),
                _ => return None,
            };
            Some(Self { package, member: path_text(text[at + 1..].as_ref()).into_owned() })
        })
    }
}

impl Input {
    /// Whether this is a path that goes on inside a package, whether or not that has such a member.
    pub fn is_member(&self) -> bool {
        self.member_path().is_some()
    }
}

/// One walk's search for a [`MemberPath`].
pub(super) struct Search {
    path: MemberPath,
    /// The member's name, in the spelling of [`plain_name`].
    wanted: String,
    has_met_it: AtomicBool,
    /// Where the member is put, if it is wanted as a file and is not to be walked.
    catch: Option<OnceLock<Node>>,
}

impl Search {
    /// A search for what the member holds.
    pub fn walking(path: MemberPath) -> Self {
        let wanted = plain_name(path.member.split('!'));
        Self { path, wanted, has_met_it: AtomicBool::new(false), catch: None }
    }

    /// A search for the member's own bytes.
    pub fn catching(path: MemberPath) -> Self {
        Self { catch: Some(OnceLock::new()), ..Self::walking(path) }
    }

    pub fn package(&self) -> &Input {
        &self.path.package
    }

    /// Whether the file at `location` is wanted, or is an archive on the way.
    pub fn passes(&self, location: &Location) -> bool {
        let name = plain_name(location.members());
        let rest = self.wanted.strip_prefix(&name);
        self.covers(location) || name.is_empty() || rest.is_some_and(|rest| rest.starts_with('!'))
    }

    /// Whether `location` is the member, or is inside it.
    pub fn covers(&self, location: &Location) -> bool {
        let name = plain_name(location.members());
        let is_covered = name.strip_prefix(&self.wanted).is_some_and(|rest| {
            self.wanted.is_empty() || rest.is_empty() || rest.starts_with(['/', '!'])
        });
        self.has_met_it.fetch_or(is_covered, Ordering::Relaxed);
        is_covered
    }

    /// Whether `location` is the member itself.
    pub fn names(&self, location: &Location) -> bool {
        plain_name(location.members()) == self.wanted
    }

    /// Keeps `file` if its bytes are what is searched for, and returns whether they are.
    pub fn catches(&self, file: &Node) -> bool {
        let Some(catch) = &self.catch else { return false };
        self.names(&file.location) && catch.set(file.clone()).is_ok()
    }

    pub fn caught(&self) -> Option<Node> {
        self.catch.as_ref()?.get().cloned()
    }

    /// What is wrong, once the walk has passed all of the package.
    pub fn failure(&self) -> Option<Error> {
        let member = &self.path.member;
        let error = if !self.has_met_it.load(Ordering::Relaxed) {
            let cause = format_args!("it has no member `{member}`");
            Error::new(ErrorKind::Io(io::ErrorKind::NotFound), cause)
        } else if self.catch.is_some() && self.caught().is_none() {
            Error::invalid(format_args!("`{member}` is not one file"))
        } else {
            return None;
        };
        Some(error.within(&match self.package() {
            Input::Path(path) => Location::of_file(path, 0),
            _ => Location::of_stdin(0),
        }))
    }
}

/// The names with `!` between them, and without the `./` and the last `/` that only some write.
fn plain_name<'a>(members: impl Iterator<Item = &'a str>) -> String {
    let names = members.flat_map(|name| name.split('!'));
    let names = names.map(|name| name.trim_start_matches("./").trim_matches('/'));
    Vec::from_iter(names.filter(|name| !name.is_empty())).join("!")
}
