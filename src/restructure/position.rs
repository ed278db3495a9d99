//! The number of an iteration in a rectangular nest, by which a reduction can find the first or the last of some.

use super::band::Level;
use super::code::Sum;
use super::scene::Scene;
use crate::ir::Point;

pub struct Position<'a> {
    scene: &'a Scene<'a>,
    levels: &'a [Level<'a>],
}

impl<'a> Position<'a> {
    /// `None` unless each loop counts up by one, within bounds that can be worked out again after the nest.
    pub fn of(scene: &'a Scene<'a>, levels: &'a [Level<'a>]) -> Option<Self> {
        let (at, set) =
            (scene.facts.names_at(Point::Before(levels[0].stmt)), scene.facts.scalars_set_in(&[levels[0].stmt]));
        let is_plain = |(depth, level): (usize, &Level)| {
            level.step == 1
                && level.is_signed(scene)
                && !level.depends_on(scene, &levels[..depth])
                && !set.iter().any(|&var| level.bounds_mention(scene, var))
        };
        let can_call = scene.style.is_c() || ["int", "mod", "huge"].iter().all(|name| at.can_call(name));
        (can_call && levels.iter().enumerate().all(is_plain)).then_some(Self { scene, levels })
    }

    pub fn ty(&self) -> String {
        self.scene.style.either("long", "integer(8)")
    }

    /// A value above all positions.
    pub fn beyond(&self) -> String {
        self.scene.style.either("0x7fffffffffffffff", "huge(1_8)")
    }

    fn wide(&self, value: &Sum) -> String {
        match self.scene.style.is_c() {
            true => format!("(long){}", value.operand()),
            false => format!("{}({value}, 8)", self.scene.style.keyword("int")),
        }
    }

    fn trips(&self, level: &Level) -> String {
        self.wide(&level.last.plus(&level.first, -1).offset(1))
    }

    /// That of the current iteration, from 0.
    pub fn current(&self) -> String {
        let done = |level: &Level| Sum::name(&level.counter).plus(&level.first, -1);
        let mut text = self.wide(&done(&self.levels[0]));
        for (depth, level) in self.levels.iter().enumerate().skip(1) {
            let outer = if depth > 1 { format!("({text})") } else { text };
            text = format!("{outer} * {} + {}", self.trips(level), done(level).operand());
        }
        text
    }

    /// The value that each counter has at a position.
    pub fn counters(&self, position: &str) -> Vec<String> {
        let style = self.scene.style;
        let value = |(depth, level): (usize, &Level)| {
            let inner = self.levels[depth + 1..].iter();
            let done = inner.fold(position.to_owned(), |text, inner| format!("{text} / {}", self.trips(inner)));
            let done = match (depth, style.is_c()) {
                (0, _) => done,
                (_, true) => format!("{done} % {}", self.trips(level)),
                (_, false) => format!("{}({done}, {})", style.keyword("mod"), self.trips(level)),
            };
            level.first.plus(&Sum::name(&done), 1).to_string()
        };
        self.levels.iter().enumerate().map(value).collect()
    }
}
