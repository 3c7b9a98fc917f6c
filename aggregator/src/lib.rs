//! Applies batches once, scores matches and exports the results.
