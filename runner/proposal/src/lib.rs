//! From a changed view to a tree, a patch and the gate.
