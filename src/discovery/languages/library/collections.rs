//! Constructors, builders and iteration of lists and maps.

use super::{LibraryCall, is_mutating_method};
use crate::discovery::languages::interpreter::Interpreter;
use crate::discovery::languages::ir::{Kind, Span};
use crate::discovery::languages::language::Language;
use crate::discovery::languages::value::{Data, Value};
use crate::source::words::contains_word;

const LIST_TYPES: &str = "arraylist collection hashset jsonarray linkedhashset linkedlist list vec";
const MAP_TYPES: &str = "\
    btreemap concurrenthashmap dictionary h hash hashmap indexmap jsonobject linkedhashmap m map meta metaobject \
    object stdclass struct treemap";
const LIST_FUNCTIONS: &str = "arraylistof arrayof aslist createarraynode emptyarray emptylist listof listofnotnull mutablelistof setof singletonlist";
const MAP_FUNCTIONS: &str =
    "createobjectnode emptymap hashmapof linkedmapof mapof mutablemapof ofentries resourcemarker";
const ITERATION_METHODS: &str =
    "each eachpair eachvalue eachwithindex filtermap flatmap foreach map mapnotnull arraymap";
const FILTER_METHODS: &str = "filter where findall arrayfilter reject select";
const SEARCH_METHODS: &str =
    "detect find findfirst first firstordefault firstornull single singleordefault";

impl Interpreter<'_> {
    pub fn merge_collections(&mut self, sources: &[Value], span: &Span) -> Value {
        let is_map = sources
            .iter()
            .flat_map(Value::get_alternatives)
            .any(Value::is_map);
        let merged = self.create_collection(is_map, span);
        sources
            .iter()
            .for_each(|source| self.extend_object(&merged, source, true));
        merged
    }

    pub(super) fn call_collection_function(&mut self, call: &LibraryCall) -> Option<Value> {
        (self.construct_collection(call))
            .or_else(|| self.mutate_collection(call))
            .or_else(|| self.query_collection(call))
    }

    fn construct_collection(&mut self, call: &LibraryCall) -> Option<Value> {
        let (span, name, arguments) = (call.span, &*call.name, &call.arguments.positional);
        let type_name = call.get_constructed_type().unwrap_or(
            if call.receiver.is_none() && call.syntax.name.starts_with(char::is_uppercase) {
                name
            } else {
                ""
            },
        );
        let made_type = arguments
            .first()
            .filter(|_| name == "make" && span.is_in(Language::Go))
            .map(|it| it.span.as_str());
        let is_factory = |types: &str| {
            contains_word("of copyof empty", name)
                && contains_word(types, call.qualifier.trim_start_matches("immutable"))
        };
        let collection = if contains_word(LIST_FUNCTIONS, name)
            || is_factory("list set stream array") && name != "copyof"
        {
            self.create_list(arguments.clone(), span)
        } else if let Some(made_type) = made_type {
            self.create_collection(!made_type.starts_with('['), span)
        } else if is_factory("map") && name == "of"
            || contains_word("singletonmap entry", name) && arguments.len() == 2
        {
            let map = self.create_object("", span);
            arguments
                .as_chunks()
                .0
                .iter()
                .for_each(|[key, value]| self.set_index(&map, key, value.clone()));
            map
        } else if let ("buildjsonobject" | "buildmap" | "buildjsonarray" | "buildlist", [closure]) =
            (name, &arguments[..])
        {
            self.run_builder(
                closure,
                contains_word("buildjsonobject buildmap", name),
                span,
            )
        } else if contains_word(LIST_TYPES, type_name) || is_factory("list set") {
            let list = self.create_list(Vec::new(), span);
            for argument in arguments
                .iter()
                .filter(|it| !matches!(it.data, Data::Number(_)))
            {
                match argument.as_pattern() {
                    Some(_) => self.push_item(&list, argument.clone()),
                    None => self.extend_object(&list, argument, true),
                }
            }
            list
        } else if contains_word(MAP_TYPES, type_name)
            || contains_word(MAP_FUNCTIONS, name)
            || is_factory("map")
        {
            let map = self.create_object("", span);
            for argument in arguments
                .iter()
                .filter(|it| !matches!(it.data, Data::Number(_)))
            {
                self.add_entries(&map, argument);
            }
            map
        } else {
            return None;
        };
        self.apply_initializer(
            &collection,
            call.syntax.initializer.as_deref().unwrap_or_default(),
            call.scope,
        );
        // The `Meta` struct of mcp-go serializes this field inline.
        let fields = call
            .syntax
            .initializer
            .iter()
            .flatten()
            .find(|it| it.span.as_str().starts_with("AdditionalFields"));
        match fields.map(|it| &it.kind) {
            Some(Kind::Field(_, value)) => Some(self.evaluate_expression(value, call.scope)),
            _ => Some(collection),
        }
    }

    /// `source` is a map or a list of pairs.
    fn add_entries(&mut self, map: &Value, source: &Value) {
        let Some(pairs) = source.get_items() else {
            return self.extend_object(map, source, true);
        };
        for pair in pairs {
            match pair.get_items().as_deref() {
                Some([key, value]) => self.set_index(map, key, value.clone()),
                _ => self.extend_object(map, &pair, true),
            }
        }
    }

    fn run_builder(&mut self, closure: &Value, is_map: bool, span: &Span) -> Value {
        let collection = self.create_collection(is_map, span);
        self.call_with_builder(closure, &collection);
        collection
    }

    fn mutate_collection(&mut self, call: &LibraryCall) -> Option<Value> {
        let (operands, span, name) = (call.get_operands(), call.span, &*call.name);
        let (target, arguments) = operands.split_first()?;
        if name == "append" && span.is_in(Language::Go) {
            let suffix = self.create_list(arguments.to_vec(), span);
            return Some(self.merge_collections(&[target.clone(), suffix], span));
        }
        let is_collection = target.as_object()?.borrow().type_name.is_empty();
        let keywords = (!call.arguments.named.is_empty())
            .then(|| self.create_map(call.arguments.named.clone(), span));
        match (name, arguments) {
            (
                "merge"
                | "deepmerge"
                | "arraymerge"
                | "arraymergerecursive"
                | "arrayreplace"
                | "plus"
                | "clone"
                | "deepclone",
                _,
            ) if is_collection => {
                let sources: Vec<_> = operands.iter().cloned().chain(keywords).collect();
                let merged = match name.contains("deepm") || name.contains("recursive") {
                    true => Value::from_alternatives(sources, span),
                    false => self.merge_collections(&sources, span),
                };
                if call.syntax.name.ends_with('!') {
                    self.extend_object(target, &merged, true);
                }
                return Some(merged);
            }
            ("clone", []) => {}
            _ if !is_collection => return None,
            ("putjsonobject" | "putjsonarray", [key, closure]) => {
                let child = self.run_builder(closure, name == "putjsonobject", span);
                self.set_index(target, key, child);
            }
            ("addjsonobject" | "addjsonarray", [closure]) => {
                let child = self.run_builder(closure, name == "addjsonobject", span);
                self.push_item(target, child);
            }
            ("putobject" | "putarray", [key]) => {
                let child = self.create_collection(name == "putobject", span);
                self.set_index(target, key, child.clone());
                return Some(child);
            }
            (
                "addall" | "addrange" | "concat" | "copy" | "extend" | "extendfromslice" | "putall"
                | "setall" | "update",
                [source],
            ) => {
                if target.is_map() {
                    self.add_entries(target, source)
                } else {
                    self.extend_object(target, source, true)
                }
            }
            (_, [key, value])
                if is_mutating_method(name)
                    && (target.is_map() || matches!(key.data, Data::Number(_))) =>
            {
                self.set_index(target, key, value.clone());
            }
            _ if is_mutating_method(name) || contains_word("arraypush arrayunshift", name) => {
                arguments
                    .iter()
                    .for_each(|it| self.push_item(target, it.clone()))
            }
            _ => return None,
        }
        Some(target.clone())
    }

    fn query_collection(&mut self, call: &LibraryCall) -> Option<Value> {
        let (mut operands, span, name) = (call.get_operands(), call.span, &*call.name);
        if name == "arraymap" {
            operands.reverse();
        }
        let (collection, arguments) = operands.split_first()?;
        let is_iteration = contains_word(ITERATION_METHODS, name)
            || name == "select" && span.is_in(Language::CSharp);
        if collection
            .as_object()
            .is_none_or(|it| !it.borrow().type_name.is_empty() || it.borrow().class.is_some())
        {
            // The body of a loop over an unknown collection may still modify other values.
            let closure = arguments
                .first()
                .filter(|_| is_iteration && collection.is_unknown())?;
            self.run_conditionally(|it| it.call_with_unknown_arguments(closure));
            return Some(Value::unknown(span));
        }
        let elements = collection.list_elements().0;
        Some(match (name, arguments) {
            ("get" | "getmut" | "fetch" | "getvalue", [key]) => {
                self.read_index(collection, key, span)
            }
            ("values", []) => self.create_list(elements.into_iter().map(|it| it.1).collect(), span),
            ("keys" | "keyset" | "arraykeys", []) => {
                self.create_list(elements.into_iter().map(|it| it.0).collect(), span)
            }
            (_, [closure]) if is_iteration => {
                let is_map = collection.is_map() && name != "eachvalue";
                let call_closure = |(key, value)| {
                    self.call_value(
                        closure,
                        if is_map {
                            vec![key, value]
                        } else {
                            vec![value]
                        }
                        .into(),
                        span,
                    )
                };
                let results: Vec<_> = elements.into_iter().map(call_closure).collect();
                match name {
                    "flatmap" => self.merge_collections(&results, span),
                    _ => self.create_list(results, span),
                }
            }
            ("arrayfilter" | "arrayunique", []) => collection.clone(),
            (_, [] | [_])
                if contains_word(FILTER_METHODS, name) || contains_word(SEARCH_METHODS, name) =>
            {
                let mut items: Vec<_> = elements.into_iter().map(|it| it.1).collect();
                if let [predicate] = arguments {
                    let rejected = Some(name == "reject");
                    items.retain(|it| {
                        self.call_value(predicate, vec![it.clone()].into(), span)
                            .to_condition()
                            != rejected
                    });
                }
                match contains_word(SEARCH_METHODS, name) {
                    true => Value::from_alternatives(items, span),
                    false if collection.is_map() => collection.clone(),
                    false => self.create_list(items, span),
                }
            }
            _ => return None,
        })
    }
}
