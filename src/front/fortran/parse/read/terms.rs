//! Expressions. An array's element and a function's result are both a path, which `lower` tells apart by its names.

use super::{Reader, children, only_child};
use crate::front::fortran::parse::normalize::{DEFINED, Kind, operator_name};
use crate::front::fortran::syntax::{Argument, Part, Range, Term, TypeSpec};
use crate::front::tree::Node;

/// Subscripts or arguments, then a substring.
const MAX_LISTS: usize = 2;

impl Reader<'_> {
    pub fn term(&self, node: Node) -> Option<Term> {
        match node.kind() {
            "call_expression" if self.token(node.start()).kind == Kind::Text => self.substring_of_literal(node),
            "identifier" | "call_expression" | "derived_type_member_expression" | "sized_allocation" => {
                self.path(node).map(Term::Path)
            }
            "number_literal" | "statement_label_reference" | "string_literal" | "boolean_literal" => {
                Some(self.with_macro(node, self.literal(self.leaf(node)?)?))
            }
            "math_expression" | "relational_expression" | "logical_expression" | "unary_expression" => {
                self.operation(node)
            }
            "parenthesized_expression" if self.token(node.start()).kind == Kind::Added => self.inside(node),
            "parenthesized_expression" => Some(self.with_macro(node, Term::Parentheses(Box::new(self.inside(node)?)))),
            "complex_literal" => {
                let [real, imaginary] = children(node)?;
                // A part is a constant with its sign. The grammar takes `(-1 - 2, 0)` too, as `(-(1 - 2), 0)`.
                if real.tokens().len() > 2 || imaginary.tokens().len() > 2 {
                    return None;
                }
                Some(Term::Complex(Box::new([self.term(real)?, self.term(imaginary)?])))
            }
            "array_literal" => self.constructor(node),
            "implied_do_loop_expression" => self.implied_do(node),
            _ => None,
        }
    }

    /// The expression in a pair of parentheses.
    pub(super) fn inside(&self, node: Node) -> Option<Term> {
        self.term(only_child(node)?)
    }

    /// Marks a term that is all of an integer macro's value.
    fn with_macro(&self, node: Node, term: Term) -> Term {
        let (range, uses) = (self.range(node), &self.card.macros);
        let here = uses[uses.partition_point(|&(start, _)| start < range.start)..].iter();
        for &(_, number) in here.take_while(|&&(start, _)| start == range.start) {
            if self.macros.get(number).is_some_and(|known| known.body == self.card.text[range.clone()]) {
                return Term::Macro(number, Box::new(term));
            }
        }
        term
    }

    fn operation(&self, node: Node) -> Option<Term> {
        let last = node.children().last()?;
        let operator = self.token(last.start().checked_sub(1)?);
        // The grammar takes `.eq. a` and `a .not. b` for operators of the user's.
        let operands = match (node.field("left"), operator.stand_in) {
            (Some(_), ".not.") => return None,
            (Some(left), _) => vec![self.term(left)?, self.term(last)?],
            (None, "+" | "-" | ".not." | DEFINED) => vec![self.term(last)?],
            (None, _) => return None,
        };
        Some(Term::Operation(operator_name(self.text_of(operator))?.to_owned(), operands, self.bytes(node)))
    }

    fn substring_of_literal(&self, node: Node) -> Option<Term> {
        let [literal, range] = children(node)?;
        self.leaf(literal)?;
        Some(Term::Sized(Box::new(Term::Text), self.each(range, Self::argument_value)?))
    }

    fn constructor(&self, node: Node) -> Option<Term> {
        let item = |this: &Self, item: Node| match item.kind() {
            // The items do not show a typed constructor's type, which the empty one in front makes unknown.
            "intrinsic_type" => Some(Term::Sized(Box::new(Term::Constructor(Vec::new())), this.lengths(item)?)),
            _ => this.term(item),
        };
        self.each(node, item).map(Term::Constructor)
    }

    /// The expressions in a `type ::` at the start of a list, if it is a string's.
    pub(super) fn lengths(&self, ty: Node) -> Option<Vec<Term>> {
        if self.first_word(ty) != "character" {
            return Some(Vec::new());
        }
        let TypeSpec::Intrinsic(_, bytes, selector) = self.type_spec(ty)? else { return None };
        Some(bytes.map(|bytes| *bytes).into_iter().chain(selector.into_iter().map(|each| each.value)).collect())
    }

    fn implied_do(&self, node: Node) -> Option<Term> {
        let mut items: Vec<Node> = node.children().collect();
        let control = items.pop()?;
        let items = items.into_iter().map(|item| self.term(item)).collect::<Option<_>>()?;
        Some(Term::ImpliedDo(items, Box::new(self.counter_range(control)?)))
    }

    /// `name = first, last, step`, or the same with colons.
    pub(super) fn counter_range(&self, node: Node) -> Option<Range> {
        let mut parts = node.children();
        let (name, first, last, step) = (parts.next()?, parts.next()?, parts.next()?, parts.next());
        Some(Range {
            name: self.name(name)?,
            first: self.term(first)?,
            last: self.term(last)?,
            step: self.optional(step, Self::term)?,
            bytes: [self.bytes(first), self.bytes(last), step.and_then(|step| self.bytes(step))],
        })
    }

    pub(super) fn path(&self, node: Node) -> Option<Vec<Part>> {
        let mut parts = Vec::new();
        self.extend_path(&mut parts, self.range(node).start, node)?;
        Some(parts)
    }

    /// Adds a node's names and lists to the path that starts at `start` in the text.
    pub(super) fn extend_path(&self, parts: &mut Vec<Part>, start: usize, node: Node) -> Option<()> {
        let bytes = || self.card.map.bytes(start..self.range(node).end);
        match node.kind() {
            "identifier" | "type_member" => {
                parts.push(Part { name: self.name(node)?, lists: Vec::new(), bytes: bytes() })
            }
            "argument_list" | "size" => {
                let part = parts.last_mut()?;
                if part.lists.len() == MAX_LISTS {
                    return None;
                }
                part.lists.push(self.arguments(node)?);
                part.bytes = bytes();
            }
            "call_expression" | "derived_type_member_expression" | "sized_allocation" | "subroutine_call" => {
                node.children().try_for_each(|child| self.extend_path(parts, start, child))?
            }
            _ => return None,
        }
        Some(())
    }

    pub(super) fn arguments(&self, list: Node) -> Option<Vec<Argument>> {
        self.each(list, Self::argument)
    }

    /// An argument, a subscript, a dimension or a specifier.
    pub(super) fn argument(&self, node: Node) -> Option<Argument> {
        let (keyword, value) = match node.kind() {
            "keyword_argument" | "association" | "pointer_association_statement" => {
                let [keyword, value] = children(node)?;
                (Some(self.name(keyword)?), value)
            }
            _ => (None, node),
        };
        Some(Argument { keyword, value: self.argument_value(value)?, bytes: self.bytes(value) })
    }

    pub(super) fn argument_value(&self, node: Node) -> Option<Term> {
        match node.kind() {
            "assumed_size" => Some(Term::Star),
            "number_literal" if self.token(node.start()).kind == Kind::AlternateReturn => {
                Some(Term::Label(self.first_word(node)[1..].parse().ok()?))
            }
            "extent_specifier" | "assumed_shape" => self.triplet(node),
            _ => self.term(node),
        }
    }

    fn triplet(&self, node: Node) -> Option<Term> {
        let (mut parts, mut colons, mut at) = ([None, None, None], 0, node.start());
        for part in node.children() {
            colons += (part.start() - at) as usize;
            *parts.get_mut(colons)? = Some(self.argument_value(part)?);
            at = part.end();
        }
        Some(Term::Triplet(Box::new(parts)))
    }
}
