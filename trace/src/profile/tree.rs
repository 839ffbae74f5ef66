//! A tree that grows by path, for inputs to sum their figures in.

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::{Index, IndexMut};

use foldhash::fast::RandomState;

/// A node of one [`Tree`]. Nodes are numbered from 0 as they are made, so a parent comes before its children.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub u32);

/// A key with its place and its figures.
#[derive(Clone, Debug)]
pub struct Node<K, V> {
    /// What tells it from its siblings.
    pub key: K,
    /// The node above it, unless it is a root.
    pub parent: Option<NodeId>,
    /// Its figures.
    pub value: V,
}

/// Any number of roots, with one node for each path of keys.
#[derive(Clone, Debug)]
pub struct Tree<K, V> {
    nodes: Vec<Node<K, V>>,
    by_place: HashMap<(Option<NodeId>, K), NodeId, RandomState>,
}

impl<K, V> Default for Tree<K, V> {
    fn default() -> Self {
        Self { nodes: Vec::new(), by_place: HashMap::default() }
    }
}

impl<K: Clone + Eq + Hash, V: Default> Tree<K, V> {
    /// The child of `parent` with this key, or that root, if it exists.
    #[inline]
    pub fn find(&self, parent: Option<NodeId>, key: K) -> Option<NodeId> {
        self.by_place.get(&(parent, key)).copied()
    }

    /// As [`Self::find`], but makes the node if it is new.
    pub fn node(&mut self, parent: Option<NodeId>, key: K) -> NodeId {
        *self.by_place.entry((parent, key)).or_insert_with_key(|(_, key)| {
            self.nodes.push(Node { key: key.clone(), parent, value: V::default() });
            NodeId(self.nodes.len() as u32 - 1)
        })
    }

    /// The nodes, by number.
    pub fn nodes(&self) -> &[Node<K, V>] {
        &self.nodes
    }

    /// The nodes, by number.
    pub fn into_nodes(self) -> Vec<Node<K, V>> {
        self.nodes
    }

    /// Every node with its depth, each before its children. Siblings are in the order in which they were made.
    pub fn preorder(&self) -> Vec<(NodeId, usize)> {
        self.preorder_by_key(|id| id)
    }

    /// The same, with siblings by ascending key.
    pub fn preorder_by_key<Key: Ord>(&self, key: impl Fn(NodeId) -> Key) -> Vec<(NodeId, usize)> {
        let mut children = vec![Vec::new(); self.nodes.len()];
        let mut pending = Vec::new();
        let mut ids = Vec::from_iter((0..self.nodes.len() as u32).map(NodeId));
        ids.sort_by_key(|&id| key(id));
        for id in ids.into_iter().rev() {
            match self[id].parent {
                Some(parent) => children[parent.0 as usize].push(id),
                None => pending.push((id, 0)),
            }
        }
        let mut order = Vec::with_capacity(self.nodes.len());
        while let Some((id, depth)) = pending.pop() {
            order.push((id, depth));
            pending.extend(children[id.0 as usize].iter().map(|&child| (child, depth + 1)));
        }
        order
    }
}

impl<K, V> Index<NodeId> for Tree<K, V> {
    type Output = Node<K, V>;

    #[inline]
    fn index(&self, id: NodeId) -> &Node<K, V> {
        &self.nodes[id.0 as usize]
    }
}

impl<K, V> IndexMut<NodeId> for Tree<K, V> {
    #[inline]
    fn index_mut(&mut self, id: NodeId) -> &mut Node<K, V> {
        &mut self.nodes[id.0 as usize]
    }
}
