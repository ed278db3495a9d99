//! What other builds make of a unit: the macros, functions and declarations that an `#if` chooses.
//!
//! Only this build is parsed. Of the others there are just tokens, and each difference ends in one of three ways:
//!
//! - It is harmless, if the two versions have one shape: they differ in arithmetic types, real numbers, strings or qualifiers.
//!   An integer macro keeps its name, and so is harmless too.
//! - It is inactive code, if it is a statement that changes no size and no pointer and does not jump. Such code may use all that
//!   it names, through any macro or function.
//! - Otherwise the annotated source refuses to compile under that condition.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::conditionals::{Code, Conditionals, Definition};
use super::footprint::{Footprint, Meanings, functions_in, is_name, shape};
use super::layout::LogicalLine;
use super::tokens::nesting;

#[derive(Debug, Default)]
pub struct Variants {
    /// The conditions of the builds that must stop.
    pub stops: Vec<String>,
    /// Those of the builds in which a record has more or fewer members, or a declaration another type.
    pub layouts: Vec<String>,
    /// The macros whose default is no number, string or type, each with the file and the line of its `#ifndef`.
    pub lost_defaults: Vec<(String, usize, u32)>,
    /// In order of file and line.
    pub uses: Vec<Use>,
    /// For each file, the branches inside functions.
    pub branches: Vec<Vec<InnerBranch>>,
    /// The functions that have another body, with its conditions.
    pub twins: Vec<(Vec<u8>, Vec<String>)>,
    /// The macros that another build may define otherwise.
    pub chosen: FxHashSet<Vec<u8>>,
    /// The macros that name an arithmetic type, with its size.
    pub number_types: Vec<(String, i64)>,
    /// The files and lines on which each `sizeof` has the language's own name for a type.
    pub fixed_sizes: FxHashSet<(u32, u32)>,
}

/// A statement that is a call of a macro or a function with other definitions.
#[derive(Debug)]
pub struct Use {
    pub file: u32,
    pub lines: Range<u32>,
    pub switch: Vec<String>,
    pub footprint: Footprint,
    pub is_assertion: bool,
}

#[derive(Debug)]
pub struct InnerBranch {
    pub lines: Range<u32>,
    pub switch: Vec<String>,
    pub has_rival: bool,
    /// `None` for one that this build compiles.
    pub footprint: Option<Footprint>,
}

/// A function of this build.
pub struct Function<'a> {
    pub name: &'a [u8],
    pub file: usize,
    /// The lines of its body.
    pub lines: Range<u32>,
    pub code: Code<'a>,
}

/// What the rest of the front end knows of a unit.
pub struct Known<'a> {
    pub functions: Vec<Function<'a>>,
    /// The integer macros whose names are kept.
    pub named: FxHashSet<&'a [u8]>,
    pub omits_assertions: bool,
}

struct Finder<'a> {
    known: &'a Known<'a>,
    /// The lines of the functions' bodies in each file, in order.
    bodies: Vec<Vec<Range<u32>>>,
    meanings: Meanings<'a>,
    /// The names with other meanings, and the conditions of those.
    switches: FxHashMap<&'a [u8], Vec<String>>,
    found: Variants,
}

impl Variants {
    pub fn new(files: &[Conditionals], known: &Known) -> Self {
        let mut bodies = vec![Vec::new(); files.len()];
        known.functions.iter().for_each(|function| bodies[function.file].push(function.lines.clone()));
        bodies.iter_mut().for_each(|lines| lines.sort_by_key(|lines| lines.start));
        let (meanings, switches, found) = Default::default();
        let mut finder = Finder { known, bodies, meanings, switches, found };
        finder.find_macros(files);
        for (number, file) in files.iter().enumerate() {
            finder.find_items(number, file);
            finder.find_lost_defaults(number, file);
            let fixed = file.active.iter().filter(|line| has_fixed_sizes(&line.tokens));
            finder
                .found
                .fixed_sizes
                .extend(fixed.flat_map(|line| line.lines.clone()).map(|line| (number as u32, line)));
        }
        finder.spread_over_macros(files);
        for (number, file) in files.iter().enumerate() {
            finder.find_inner_branches(number, file);
            finder.find_uses(number, &file.active);
        }
        finder.found
    }
}

impl<'a> Finder<'a> {
    fn is_in_function(&self, file: usize, line: u32) -> bool {
        let bodies = &self.bodies[file];
        bodies[..bodies.partition_point(|body| body.start <= line)].last().is_some_and(|body| line < body.end)
    }

    fn find_macros(&mut self, files: &'a [Conditionals<'a>]) {
        let all = || files.iter().flat_map(|file| file.definitions.iter().map(move |definition| (file, definition)));
        let active: FxHashMap<&[u8], &Definition> =
            all().filter(|(_, own)| own.is_active).map(|(_, own)| (own.name, own)).collect();
        for (file, own) in all() {
            let switch = own.branch.map_or(&[][..], |branch| &file.branches[branch].switch);
            if !own.is_active && switch.is_empty() {
                continue;
            }
            self.meanings.add_macro(own);
            if !switch.is_empty() {
                self.found.chosen.insert(own.name.to_vec());
            }
            let is_undefined = || files.iter().any(|file| file.undefined.contains(&own.name));
            if let (true, [ty @ (b"float" | b"double" | b"int" | b"long")]) = (own.is_active, &own.body[..])
                && !is_undefined()
            {
                let size = if matches!(*ty, b"float" | b"int") { 4 } else { 8 };
                self.found.number_types.push((String::from_utf8_lossy(own.name).into_owned(), size));
            }
            let now = active.get(own.name).map_or_else(|| shape(&[own.name]), |now| shape(&now.body));
            if !own.is_active && !self.known.named.contains(own.name) && now != shape(&own.body) {
                self.switches.entry(own.name).or_default().extend_from_slice(switch);
            }
        }
        if self.known.omits_assertions {
            self.switches.insert(b"assert", vec!["!defined(NDEBUG)".into()]);
        }
    }

    /// Only a test above such a default can tell that the build has replaced it.
    fn find_lost_defaults(&mut self, number: usize, file: &Conditionals) {
        let macros: FxHashSet<&[u8]> = file.definitions.iter().map(|own| own.name).collect();
        let is_macro = |name: &[u8]| macros.contains(name);
        let is_type = |token: &[u8]| {
            matches!(token, b"real" | b"int" | b"text" | b"long" | b"short" | b"char" | b"signed" | b"unsigned")
                || token.ends_with(b"_t")
        };
        for own in file.definitions.iter().filter(|own| own.is_active) {
            let (name, Some(branch)) =
                (String::from_utf8_lossy(own.name), own.branch.map(|branch| &file.branches[branch]))
            else {
                continue;
            };
            let body = shape(&own.body);
            let is_variable = |token: &Vec<u8>| is_name(token) && !is_type(token) && !is_macro(token);
            let is_real = body.iter().any(|token| token == b"0.0") && !body.iter().any(is_variable);
            let is_kept = is_real || !body.is_empty() && body.iter().all(|token| is_type(token) || is_macro(token));
            let is_lost = !(self.known.named.contains(own.name) || is_kept && own.parameters.is_empty());
            if is_lost && branch.switch == [format!("defined({name})")] {
                self.found.lost_defaults.push((name.into_owned(), number, branch.lines.start - 1));
            }
        }
    }

    /// Compares the functions and declarations in the inactive branches outside functions with this build's.
    fn find_items(&mut self, number: usize, file: &'a Conditionals<'a>) {
        for branch in file.branches.iter().filter(|branch| !branch.switch.is_empty()) {
            if branch.includes_users_header && !branch.is_active {
                self.found.stops.extend_from_slice(&branch.switch);
            }
            let rival = branch.rival.map(|rival| &file.branches[rival]);
            if rival.is_some_and(|rival| rival.is_active && is_retyped(&branch.code, &rival.code)) {
                self.found.layouts.extend_from_slice(&branch.switch);
            }
            if self.is_in_function(number, branch.lines.start) || branch.code.is_empty() {
                continue;
            }
            let (functions, declarations) = functions_in(&branch.code);
            let is_whole = branch.is_between_items && matches!(branch.code.last().copied(), Some(b";" | b"}"));
            let differs = match rival {
                Some(rival) if !is_whole => shape(&rival.code) != shape(&branch.code),
                None if !is_whole => !shape(&branch.code).is_empty(),
                Some(rival) if rival.is_active => redeclares(&declarations, &functions_in(&rival.code).1),
                _ => false,
            };
            let are_members = branch.code.last() == Some(&&b";"[..]) && branch.is_between_members;
            if differs && are_members && rival.is_none_or(|rival| rival.code.is_empty()) {
                self.found.layouts.extend_from_slice(&branch.switch);
            } else if differs {
                self.found.stops.extend_from_slice(&branch.switch);
            }
            for (name, code) in functions.into_iter().filter(|_| !branch.is_active) {
                self.meanings.add_function(name, code, false);
                let Some(twin) = self.known.functions.iter().find(|function| function.name == name) else { continue };
                self.meanings.add_function(name, &twin.code, true);
                self.switches.entry(name).or_default().extend_from_slice(&branch.switch);
                self.found.twins.push((name.to_vec(), branch.switch.clone()));
            }
        }
    }

    /// A macro has other meanings if a name in its body has.
    fn spread_over_macros(&mut self, files: &'a [Conditionals<'a>]) {
        let mut users: FxHashMap<&[u8], Vec<&[u8]>> = FxHashMap::default();
        for own in files.iter().flat_map(|file| &file.definitions).filter(|own| own.is_active) {
            own.body.iter().for_each(|&word| users.entry(word).or_default().push(own.name));
        }
        let mut pending: Vec<&[u8]> = self.switches.keys().copied().collect();
        while let Some(name) = pending.pop() {
            let switch = self.switches[name].clone();
            for &user in users.get(name).into_iter().flatten() {
                let known = self.switches.entry(user).or_default();
                let count = known.len();
                known.extend(switch.iter().filter(|condition| !known.contains(condition)).cloned().collect::<Vec<_>>());
                pending.extend((known.len() > count).then_some(user));
            }
        }
    }

    fn find_inner_branches(&mut self, number: usize, file: &'a Conditionals<'a>) {
        let inner = file.branches.iter().filter(|branch| self.is_in_function(number, branch.lines.start));
        let branches = inner.map(|branch| InnerBranch {
            lines: branch.lines.clone(),
            switch: branch.switch.clone(),
            has_rival: branch.rival.is_some(),
            footprint: (!branch.is_active).then(|| self.meanings.footprint(&branch.code)),
        });
        let branches = branches.collect();
        self.found.branches.push(branches);
    }

    fn find_uses(&mut self, number: usize, lines: &'a [LogicalLine<'a>]) {
        if self.switches.is_empty() {
            return;
        }
        let code: Code = lines.iter().flat_map(|line| line.tokens.iter().copied()).collect();
        let places: Vec<&Range<u32>> = lines.iter().flat_map(|line| line.tokens.iter().map(|_| &line.lines)).collect();
        for (at, &name) in code.iter().enumerate() {
            let Some(switch) = self.switches.get(name) else { continue };
            let end = end_of_call(&code, at);
            let is_in_function = self.is_in_function(number, places[at].start);
            let is_header =
                end > at + 1 && self.found.twins.iter().any(|twin| twin.0 == name) && code.get(end) != Some(&&b"="[..]);
            let starts_body = code.get(end) == Some(&&b"{"[..]);
            if is_header && (!is_in_function || starts_body) {
                continue;
            }
            let starts_statement =
                matches!(code.get(at.wrapping_sub(1)).copied(), Some(b";" | b"{" | b"}" | b")" | b"else"));
            let ends_statement =
                code.get(end).is_none_or(|&next| next == b";" || places[end] != places[end - 1] && !starts_body);
            if !is_in_function || !starts_statement || !ends_statement {
                self.found.stops.extend_from_slice(switch);
                continue;
            }
            self.found.uses.push(Use {
                file: number as u32,
                lines: places[at].start..places[end - 1].end,
                switch: switch.iter().cloned().collect::<BTreeSet<_>>().into_iter().collect(),
                footprint: self.meanings.footprint(&code[at..end]),
                is_assertion: name == b"assert",
            });
        }
    }
}

fn has_fixed_sizes(code: &[&[u8]]) -> bool {
    let mut sizes = code.windows(4).filter(|tokens| tokens[0] == b"sizeof").peekable();
    sizes.peek().is_some()
        && sizes.all(|tokens| matches!(tokens, [_, b"(", b"float" | b"double" | b"int" | b"long", b")"]))
}

/// Whether two versions of some code name other arithmetic types.
fn is_retyped(code: &[&[u8]], rival: &[&[u8]]) -> bool {
    let is_type = |token: &&&[u8]| matches!(**token, b"float" | b"double" | b"int" | b"long" | b"int32_t" | b"int64_t");
    shape(code) == shape(rival) && code.iter().filter(is_type).ne(rival.iter().filter(is_type))
}

/// The index after a name and its arguments.
fn end_of_call(code: &[&[u8]], name: usize) -> usize {
    if code.get(name + 1) != Some(&&b"("[..]) {
        return name + 1;
    }
    let mut depth = 0;
    let length = code[name + 1..].iter().position(|token| {
        depth += nesting(token);
        depth == 0
    });
    length.map_or(code.len(), |length| name + length + 2)
}

/// Whether some declarations give a name of their rivals another meaning.
fn redeclares(declarations: &[&[u8]], rivals: &[&[u8]]) -> bool {
    let declared = |code: &[&[u8]]| -> FxHashSet<Vec<u8>> {
        let ends_name = |pair: &&[&[u8]]| matches!(pair[1], b";" | b"," | b"=" | b"[" | b"{" | b"}");
        let names = code.windows(2).filter(ends_name).map(|pair| pair[0]);
        names.filter(|name| name[0].is_ascii_alphabetic() || name[0] == b'_').map(<[u8]>::to_vec).collect()
    };
    shape(declarations) != shape(rivals) && !declared(declarations).is_disjoint(&declared(rivals))
}
