//! Comparing runs and bills of materials.
