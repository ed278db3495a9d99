//! The call graph, and whether the given files are the whole program.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashSet;

use crate::ir::{Arena, Body, Callee, Expr, Id, Meaning, ProcId, Program, Routine, SideEffect, StmtId, StmtKind};

/// How far `stops` follows calls, and into how long a procedure. One that reports an error is short.
const MAX_STOP_DEPTH: usize = 3;
const MAX_STOP_STATEMENTS: u32 = 100;

#[derive(Debug, Default)]
pub struct Node {
    /// The calls to it from code that can run.
    pub sites: Vec<StmtId>,
    pub callees: Vec<ProcId>,
    pub is_recursive: bool,
    /// Whether its recursion goes through other procedures.
    pub has_partners: bool,
    /// Whether code that genacc cannot see may call it.
    pub has_unknown_callers: bool,
    /// Whether a call from such code may lead to it.
    pub runs_under_unknown_callers: bool,
    pub is_reachable: bool,
    /// Its statements, with those of its callees counted at each call.
    pub expanded_size: usize,
}

#[derive(Debug)]
pub struct CallGraph {
    pub nodes: Arena<ProcId, Node>,
    /// The groups of procedures that call each other, callees first.
    pub groups: Vec<Vec<ProcId>>,
    pub main: Option<ProcId>,
    /// Why code outside the given files may exist; `None` for a whole program.
    pub gap: Option<Gap>,
}

#[derive(Clone, Copy, Debug)]
pub enum Gap {
    NoMain,
    SeveralMains,
    ForeignFiles,
    Unresolved(ProcId, StmtId),
}

impl Program {
    pub fn direct_callee(&self, stmt: StmtId) -> Option<ProcId> {
        if let Callee::Procedure(proc) = self.stmts[stmt].as_call()?.callee { Some(proc) } else { None }
    }

    pub fn library_callee(&self, stmt: StmtId) -> Option<&'static Routine> {
        if let Callee::Library(routine) = self.stmts[stmt].as_call()?.callee { Some(routine) } else { None }
    }

    /// Whether the program asks MPI how many ranks it has.
    pub fn has_ranks(&self) -> bool {
        let mut routines = self.stmts.ids().filter_map(|id| self.library_callee(id));
        routines.any(|routine| routine.meaning == Some(Meaning::RankCount))
    }

    /// Whether a statement maps storage that may not be written.
    pub fn maps_read_only(&self, stmt: StmtId) -> bool {
        const PROT_WRITE: i64 = 2;
        let protection = || self.constant_value(self.stmts[stmt].as_call()?.args.get(2)?);
        self.library_callee(stmt).is_some_and(|routine| routine.meaning == Some(Meaning::Map))
            && protection().is_none_or(|protection| protection & PROT_WRITE == 0)
    }

    /// Whether a call may complete nonblocking messages, as any unknown code may.
    pub fn may_complete_messages(&self, call: StmtId) -> bool {
        self.known_callee(call).is_none()
            && self.library_callee(call).is_none_or(|routine| routine.is_unpredictable() || routine.completes())
    }

    /// Whether a statement sends or receives a buffer of some count of items.
    pub fn is_message(&self, stmt: StmtId) -> bool {
        self.library_callee(stmt).is_some_and(|routine| !routine.buffers.is_empty())
    }

    /// The routine and the buffer of a nonblocking message.
    pub fn posted_buffer(&self, stmt: StmtId) -> Option<(&'static Routine, &Expr)> {
        Some((self.library_callee(stmt).filter(|routine| routine.posts())?, self.stmts[stmt].as_call()?.args.first()?))
    }

    /// The callee of a statement, if its body is readable.
    pub fn known_callee(&self, stmt: StmtId) -> Option<ProcId> {
        self.direct_callee(stmt).filter(|&proc| self.procs[proc].root().is_some())
    }
}

impl CallGraph {
    pub fn new(program: &Program) -> Self {
        let mut nodes: Arena<ProcId, Node> = program.procs.table();
        let mut edges = DiGraph::<(), ()>::new();
        program.procs.ids().for_each(|_| _ = edges.add_node(()));
        let calls: Vec<(StmtId, ProcId)> =
            program.stmts.ids().filter_map(|id| Some((id, program.direct_callee(id)?))).collect();
        for &(site, callee) in &calls {
            let caller = program.stmts[site].proc;
            nodes[caller].callees.push(callee);
            edges.add_edge(NodeIndex::new(caller.index()), NodeIndex::new(callee.index()), ());
        }
        // What another build calls is summarized before its caller too.
        for stmt in program.stmts.values() {
            let StmtKind::Inactive { procs, .. } = &stmt.kind else { continue };
            for callee in procs.iter().filter(|&&callee| callee != stmt.proc) {
                edges.add_edge(NodeIndex::new(stmt.proc.index()), NodeIndex::new(callee.index()), ());
            }
        }
        let groups = kosaraju_scc(&edges)
            .into_iter()
            .map(|group| group.into_iter().map(|node| ProcId::new(node.index())).collect());
        let mains: Vec<ProcId> = program.procs.iter().filter(|(_, proc)| proc.is_main).map(|(id, _)| id).collect();
        let unresolved = calls.iter().find(|(_, callee)| matches!(program.procs[*callee].body, Body::Missing));
        let gap = match mains.len() {
            0 => Some(Gap::NoMain),
            1 if program.has_foreign_files => Some(Gap::ForeignFiles),
            1 => unresolved.map(|&(site, callee)| Gap::Unresolved(callee, site)),
            _ => Some(Gap::SeveralMains),
        };
        let main = if let [only] = mains[..] { Some(only) } else { None };
        let mut graph = Self { nodes, groups: groups.collect(), main, gap };
        graph.propagate(program, &graph.shared_with_other_builds(program, &calls));
        for (site, callee) in calls {
            if graph.nodes[program.stmts[site].proc].is_reachable {
                graph.nodes[callee].sites.push(site);
            }
        }
        graph
    }

    /// The procedures with loops that this build calls, and that another may call with other values.
    fn shared_with_other_builds(&self, program: &Program, calls: &[(StmtId, ProcId)]) -> FxHashSet<ProcId> {
        let mut named = FxHashSet::default();
        for stmt in program.stmts.values() {
            if let StmtKind::Inactive { procs, .. } = &stmt.kind {
                named.extend(procs);
            }
        }
        if named.is_empty() {
            return named;
        }
        let written_loops = program.loops().filter(|(_, found)| !found.is_implicit);
        let mut with_loops: FxHashSet<ProcId> = written_loops.map(|(id, _)| program.stmts[id].proc).collect();
        let mut reached = named;
        for group in &self.groups {
            if group.iter().flat_map(|&proc| &self.nodes[proc].callees).any(|callee| with_loops.contains(callee)) {
                with_loops.extend(group);
            }
        }
        // What only another build calls leads on to what both do.
        let is_called: FxHashSet<ProcId> = calls.iter().map(|call| call.1).collect();
        for proc in self.top_down() {
            if reached.contains(&proc) && !is_called.contains(&proc) {
                reached.extend(&self.nodes[proc].callees);
            }
        }
        reached.retain(|proc| is_called.contains(proc) && with_loops.contains(proc));
        reached
    }

    fn propagate(&mut self, program: &Program, shared: &FxHashSet<ProcId>) {
        for (id, proc) in program.procs.iter() {
            let node = &mut self.nodes[id];
            let is_open = proc.address_taken || proc.exported && self.gap.is_some() && Some(id) != self.main;
            node.has_unknown_callers = is_open || shared.contains(&id);
            // Another build's call is no unknown code. It adds only what its arguments may point to.
            let takes_pointers = proc.params.iter().any(|&param| program.vars[param].ty.may_hold_pointers());
            node.runs_under_unknown_callers = is_open || shared.contains(&id) && takes_pointers;
            node.is_reachable = node.has_unknown_callers || proc.is_main;
        }
        for group in self.groups.iter().rev() {
            let is_recursive = group.len() > 1 || self.nodes[group[0]].callees.contains(&group[0]);
            let is_reachable = group.iter().any(|&proc| self.nodes[proc].is_reachable);
            let under_unknown = group.iter().any(|&proc| self.nodes[proc].runs_under_unknown_callers);
            for &proc in group {
                (self.nodes[proc].is_recursive, self.nodes[proc].has_partners) = (is_recursive, group.len() > 1);
                for callee in self.nodes[proc].callees.clone() {
                    self.nodes[callee].is_reachable |= is_reachable;
                    self.nodes[callee].runs_under_unknown_callers |= under_unknown;
                }
            }
        }
        for &proc in self.groups.iter().flatten() {
            let node = &self.nodes[proc];
            let own = if node.is_recursive {
                usize::MAX
            } else {
                program.procs[proc].root().map_or(0, |root| program.stmts[root].end.index() - root.index())
            };
            self.nodes[proc].expanded_size =
                node.callees.iter().fold(own, |sum, &callee| sum.saturating_add(self.nodes[callee].expanded_size));
        }
    }

    pub fn bottom_up(&self) -> impl DoubleEndedIterator<Item = ProcId> + '_ {
        self.groups.iter().flatten().copied()
    }

    pub fn top_down(&self) -> impl Iterator<Item = ProcId> + '_ {
        self.bottom_up().rev()
    }

    /// For each procedure, whether it is one of some, or may call one of them.
    pub fn callers_of(&self, procs: impl Iterator<Item = ProcId>) -> Arena<ProcId, bool> {
        let mut leads: Arena<ProcId, bool> = self.nodes.table();
        procs.for_each(|proc| leads[proc] = true);
        for group in &self.groups {
            let is_caller =
                |&proc: &ProcId| leads[proc] || self.nodes[proc].callees.iter().any(|&callee| leads[callee]);
            if group.iter().any(is_caller) {
                group.iter().for_each(|&proc| leads[proc] = true);
            }
        }
        leads
    }

    /// Whether the recorded sites are all the ways into a procedure.
    pub fn knows_all_calls_of(&self, proc: ProcId) -> bool {
        let node = &self.nodes[proc];
        node.is_reachable && !node.has_unknown_callers && !node.is_recursive
    }

    /// Whether a statement always ends the program.
    pub fn stops(&self, program: &Program, id: StmtId) -> bool {
        self.stops_within(program, id, MAX_STOP_DEPTH)
    }

    fn stops_within(&self, program: &Program, id: StmtId, depth: usize) -> bool {
        match (&program.stmts[id].kind, program.known_callee(id)) {
            (StmtKind::Block, _) => {
                let leaves = |child: StmtId| program.jumps_out(child, program.stmts[child].end).next().is_some();
                let mut reached = program.children(id).take_while(|&child| !leaves(child));
                reached.any(|child| self.stops_within(program, child, depth))
                    && !program.is_jumped_into(id, program.stmts[id].end)
            }
            (StmtKind::If(_), _) => {
                program.branches(id).into_iter().all(|branch| self.stops_within(program, branch, depth))
            }
            (_, Some(callee)) => {
                let is_short = |root: &StmtId| depth > 0 && program.stmts[*root].end.0 - root.0 <= MAX_STOP_STATEMENTS;
                program.procs[callee]
                    .root()
                    .filter(is_short)
                    .is_some_and(|root| self.stops_within(program, root, depth - 1))
            }
            _ => program.library_callee(id).is_some_and(|routine| routine.effect == SideEffect::Exit),
        }
    }
}
