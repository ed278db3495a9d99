//! A module imports only from those above it in the architecture's table. Within some modules, no files or folders
//! import each other.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use regex::Regex;

use crate::support::{repository, repository_text};

const WITHOUT_CYCLES: &[&str] = &["analysis", "plan"];

#[test]
fn imports_follow_the_documented_layers() {
    let table = repository_text("docs/architecture.md");
    let table = table.split("\n## ").next().unwrap();
    let layers: Vec<&str> = Regex::new(r"(?m)^\| `(\w+)` \|")
        .unwrap()
        .captures_iter(table)
        .map(|row| row.get(1).unwrap().as_str())
        .collect();
    let (import, mut imports) = (Regex::new(r"crate::(\{|\w+)").unwrap(), 0);
    for entry in ignore::Walk::new(repository("src"))
        .map(Result::unwrap)
        .filter(|entry| entry.path().extension().is_some_and(|ending| ending == "rs"))
    {
        let path = entry.path().strip_prefix(repository("src")).unwrap();
        let Some(module) = path.parent().and_then(|folder| folder.iter().next()) else { continue };
        let own = layers
            .iter()
            .position(|layer| module == *layer)
            .unwrap_or_else(|| panic!("{module:?} is not in the table"));
        for found in import.captures_iter(&std::fs::read_to_string(entry.path()).unwrap()) {
            assert!(layers[..=own].contains(&&found[1]), "{path:?} imports `{}`", &found[1]);
            imports += 1;
        }
    }
    assert!(imports > 100);
}

/// A module's path below the crate, and perhaps a name in it.
type Name = Vec<String>;

/// The `use` declarations of each module of the crate, without the unit tests: the full path of each name that one brings in.
struct Imports(BTreeMap<Name, Vec<Name>>);

impl Imports {
    /// Each file comes with its path below `src`.
    fn new(files: impl IntoIterator<Item = (String, String)>) -> Self {
        let declaration = Regex::new(r"(?m)^(?:pub(?:\(\w+\))? )?use ([^;]+);").unwrap();
        let mut modules = BTreeMap::new();
        for (path, text) in files {
            let parts = path.trim_end_matches(".rs").split('/').filter(|part| *part != "mod");
            let module: Name = parts.map(String::from).collect();
            if !module.iter().any(|part| part == "tests" || part == "testing") {
                let paths = declaration.captures_iter(&text).flat_map(|found| flattened(&found[1]));
                modules.insert(module.clone(), paths.map(|path| absolute(&module, &path)).collect());
            }
        }
        Self(modules)
    }

    /// The module that defines a name, looking through those that only hand it on.
    fn home_of(&self, name: &[String]) -> Name {
        let length = (0..=name.len()).rfind(|&length| self.0.contains_key(&name[..length])).unwrap_or(0);
        let module = &name[..length];
        let imported = self.0.get(module).into_iter().flatten().find(|path| path.last() == name.get(length));
        match imported {
            Some(path) if path != name => self.home_of(path),
            _ => module.to_vec(),
        }
    }

    /// Each set of files and folders that import each other within one folder, at any depth of `root`.
    /// What a folder's `mod.rs` itself defines is common to all in that folder.
    fn cycles_in(&self, root: &str) -> Vec<Vec<String>> {
        let mut edges = Vec::new();
        for (module, names) in self.0.iter().filter(|(module, _)| module.first().is_some_and(|top| top == root)) {
            for home in names.iter().map(|name| self.home_of(name)) {
                let shared = module.iter().zip(&home).take_while(|(a, b)| a == b).count();
                if shared > 0 && shared < module.len() && shared < home.len() {
                    edges.push((module[..=shared].join("::"), home[..=shared].join("::")));
                }
            }
        }
        assert!(!edges.is_empty(), "no imports within `{root}`");
        let graph = DiGraphMap::<&str, ()>::from_edges(edges.iter().map(|(from, to)| (from.as_str(), to.as_str())));
        let cycles = kosaraju_scc(&graph).into_iter().filter(|group| group.len() > 1);
        cycles.map(|group| BTreeSet::from_iter(group).into_iter().map(String::from).collect()).collect()
    }
}

/// `a::{b, c::{d, e}}` as `a::b`, `a::c::d` and `a::c::e`.
fn flattened(tree: &str) -> Vec<String> {
    let Some((prefix, rest)) = tree.split_once('{') else {
        return tree.split_whitespace().take(1).map(String::from).collect();
    };
    let mut depth = 0;
    let branches = rest.trim_end().strip_suffix('}').unwrap().split(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    });
    branches.flat_map(flattened).map(|path| format!("{}{path}", prefix.trim())).collect()
}

/// A path that starts with no keyword counts as below the module, where another crate's leads to no file.
fn absolute(module: &[String], path: &str) -> Name {
    let mut name = module.to_vec();
    for part in path.split("::") {
        match part {
            "crate" => name.clear(),
            "super" => _ = name.pop(),
            "self" => {}
            _ => name.push(part.into()),
        }
    }
    name
}

#[test]
fn no_files_or_folders_import_each_other() {
    let paths = ignore::Walk::new(repository("src")).map(|entry| entry.unwrap().into_path());
    let files = paths.filter(|path| path.extension().is_some_and(|ending| ending == "rs")).map(|path| {
        let below = path.strip_prefix(repository("src")).unwrap().to_str().unwrap().to_owned();
        (below, std::fs::read_to_string(&path).unwrap())
    });
    let imports = Imports::new(files);
    for module in WITHOUT_CYCLES {
        assert_eq!(imports.cycles_in(module), Vec::<Vec<String>>::new());
    }
}

#[test]
fn a_cycle_is_found_through_folders_and_exports() {
    let cycles = |last: &str| {
        let files = [
            ("m/mod.rs", "pub use self::a::A;"),
            ("m/a.rs", "use super::{\n    b::{B, C},\n};"),
            ("m/b/mod.rs", "pub use inner::{B, C};"),
            ("m/b/inner.rs", last),
        ];
        Imports::new(files.map(|(path, text)| (path.into(), text.into()))).cycles_in("m")
    };
    assert_eq!(cycles("use crate::m::A;"), [["m::a", "m::b"]]);
    assert!(cycles("use crate::m::Common;").is_empty());
}
