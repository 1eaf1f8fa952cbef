//! Model wire protocols, the key, prices and the budget.
