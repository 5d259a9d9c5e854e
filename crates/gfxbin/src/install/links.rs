//! The links of packages, which no file system follows for us.

use foldhash::HashMap;

use super::Place;

/// As many as Linux follows for one path.
const MOST_LINKS: usize = 40;

/// Where each link leads.
#[derive(Default)]
pub(crate) struct Links(HashMap<Place, Place>);

impl Links {
    pub fn insert(&mut self, link: Place, target: Place) {
        self.0.insert(link, target);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Where `place` is once every link on the way is followed. A loop ends at one of its links.
    pub fn real(&self, place: &Place) -> Place {
        let mut place = place.clone();
        for _ in 0..MOST_LINKS {
            let Some(next) = self.follow_one(&place) else { break };
            place = next;
        }
        place
    }

    fn follow_one(&self, place: &Place) -> Option<Place> {
        place.path().ancestors().find_map(|link| {
            let target = self.0.get(&place.at(link))?;
            Some(target.join(place.path().strip_prefix(link).ok()?))
        })
    }
}
