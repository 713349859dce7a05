//! The live checklist and the tool picker.
