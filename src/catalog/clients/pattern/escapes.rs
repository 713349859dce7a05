//! What may follow a backslash.

use std::{collections::HashSet, sync::LazyLock};

use super::{Parsed, Parser, ensure};

const BAD: &str = "an escape that it does not have";

/// The values of General_Category, and the binary properties that ECMA-262 lists, with their aliases.
const CATEGORIES: &str = "C Cc Cf Cn Co Cs L LC Ll Lm Lo Lt Lu M Mc Me Mn N Nd Nl No P Pc Pd Pe Pf \
    Pi Po Ps S Sc Sk Sm So Z Zl Zp Zs Cased_Letter Close_Punctuation Combining_Mark \
    Connector_Punctuation Control Currency_Symbol Dash_Punctuation Decimal_Number Enclosing_Mark \
    Final_Punctuation Format Initial_Punctuation Letter Letter_Number Line_Separator \
    Lowercase_Letter Mark Math_Symbol Modifier_Letter Modifier_Symbol Nonspacing_Mark Number \
    Open_Punctuation Other Other_Letter Other_Number Other_Punctuation Other_Symbol \
    Paragraph_Separator Private_Use Punctuation Separator Space_Separator Spacing_Mark Surrogate \
    Symbol Titlecase_Letter Unassigned Uppercase_Letter cntrl digit punct";
const PROPERTIES: &str = "AHex ASCII ASCII_Hex_Digit Alpha Alphabetic Any Assigned Bidi_C \
    Bidi_Control Bidi_M Bidi_Mirrored CI CWCF CWCM CWKCF CWL CWT CWU Case_Ignorable Cased \
    Changes_When_Casefolded Changes_When_Casemapped Changes_When_Lowercased \
    Changes_When_NFKC_Casefolded Changes_When_Titlecased Changes_When_Uppercased DI Dash \
    Default_Ignorable_Code_Point Dep Deprecated Dia Diacritic EBase EComp EMod EPres Emoji \
    Emoji_Component Emoji_Modifier Emoji_Modifier_Base Emoji_Presentation Ext ExtPict \
    Extended_Pictographic Extender Gr_Base Gr_Ext Grapheme_Base Grapheme_Extend Hex Hex_Digit IDC \
    IDS IDSB IDST IDS_Binary_Operator IDS_Trinary_Operator ID_Continue ID_Start Ideo Ideographic \
    Join_C Join_Control LOE Logical_Order_Exception Lower Lowercase Math NChar \
    Noncharacter_Code_Point Pat_Syn Pat_WS Pattern_Syntax Pattern_White_Space QMark Quotation_Mark \
    RI Radical Regional_Indicator SD STerm Sentence_Terminal Soft_Dotted Term Terminal_Punctuation \
    UIdeo Unified_Ideograph Upper Uppercase VS Variation_Selector WSpace White_Space XIDC XIDS \
    XID_Continue XID_Start space";

#[derive(Clone, Copy)]
pub(super) enum Escape {
    Character(u32),
    /// A class of characters, or a backreference.
    Several,
    Assertion,
    /// One character, by a name that is not looked up.
    Unknown,
}

impl Parser<'_> {
    pub(super) fn escape(&mut self, in_class: bool) -> Parsed<Escape> {
        let start = self.rest;
        let letter = self.next().ok_or(BAD)?;
        Ok(Escape::Character(match letter {
            'd' | 'D' | 's' | 'S' | 'w' | 'W' => return Ok(Escape::Several),
            'b' | 'B' if !in_class => return Ok(Escape::Assertion),
            'b' => 8,
            't' => 9,
            'n' => 10,
            'v' => 11,
            'f' => 12,
            'r' => 13,
            'x' => self.hex(2)?,
            '0'..='9' => {
                self.rest = start;
                return self.numbered(in_class);
            }
            _ if self.is_python => return self.python_escape(letter, in_class),
            _ => return self.javascript_escape(letter, in_class),
        }))
    }

    fn python_escape(&mut self, letter: char, in_class: bool) -> Parsed<Escape> {
        Ok(match letter {
            'A' | 'Z' if !in_class => Escape::Assertion,
            'a' => Escape::Character(7),
            'u' => Escape::Character(self.hex(4)?),
            'U' => Escape::Character(self.hex(8)?),
            'N' if self.eat("{") => {
                self.take(|c| c != '}');
                ensure(self.eat("}"), BAD).map(|()| Escape::Unknown)?
            }
            _ if letter.is_ascii_alphabetic() => return Err(BAD),
            _ => Escape::Character(letter.into()),
        })
    }

    fn javascript_escape(&mut self, letter: char, in_class: bool) -> Parsed<Escape> {
        Ok(match letter {
            'c' => {
                let letter = self.next().filter(char::is_ascii_alphabetic).ok_or(BAD)?;
                Escape::Character(u32::from(letter) % 32)
            }
            'u' if self.eat("{") => {
                let code = code_point(self.take(|c| c.is_ascii_hexdigit()))?;
                ensure(self.eat("}"), BAD).map(|()| Escape::Character(code))?
            }
            'u' => Escape::Character(self.code_unit_or_pair()?),
            'p' | 'P' if self.eat("{") => {
                let property = self.take(|c| c != '}');
                let is_known = self.eat("}") && is_property(property);
                ensure(is_known, "an unknown Unicode property").map(|()| Escape::Several)?
            }
            'k' if !in_class && self.eat("<") => {
                let name = self.name(">")?;
                self.wanted_names.push(name);
                Escape::Several
            }
            '-' if in_class => Escape::Character(letter.into()),
            _ if r"^$\.*+?()[]{}|/".contains(letter) => Escape::Character(letter.into()),
            _ => return Err(BAD),
        })
    }

    /// A backreference, or a character by its octal number.
    fn numbered(&mut self, in_class: bool) -> Parsed<Escape> {
        let digits = self.rest.bytes().take(9).take_while(u8::is_ascii_digit).count();
        let octal =
            self.rest.bytes().take(3).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
        let is_zero = self.rest.starts_with('0');
        let is_character = is_zero || in_class || (self.is_python && octal == 3);
        let length = match (self.is_python, is_character) {
            (true, true) => octal,
            (true, false) => digits.min(2),
            (false, _) => digits,
        };
        let number;
        (number, self.rest) = self.rest.split_at(length);
        if is_character {
            let code = u32::from_str_radix(number, 8).ok().filter(|code| *code <= 0o377);
            let code = code.filter(|_| self.is_python || number == "0");
            return code.map(Escape::Character).ok_or(BAD);
        }
        let group = number.parse().unwrap_or(usize::MAX);
        self.wanted_captures = self.wanted_captures.max(group);
        ensure(!self.is_python || group <= self.captures, "a reference to no group")?;
        Ok(Escape::Several)
    }

    fn hex(&mut self, digits: usize) -> Parsed<u32> {
        let (number, rest) = self.rest.split_at_checked(digits).ok_or(BAD)?;
        self.rest = rest;
        code_point(number)
    }

    fn code_unit_or_pair(&mut self) -> Parsed<u32> {
        let (high, after_high) = (self.hex(4)?, self.rest);
        if (0xD800..0xDC00).contains(&high)
            && self.eat(r"\u")
            && let Ok(low @ 0xDC00..0xE000) = self.hex(4)
        {
            return Ok(0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00));
        }
        self.rest = after_high;
        Ok(high)
    }
}

fn code_point(digits: &str) -> Parsed<u32> {
    let code = u32::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'));
    code.filter(|code| *code <= char::MAX.into()).ok_or(BAD)
}

/// Scripts are not listed, since each version of Unicode adds some.
fn is_property(text: &str) -> bool {
    static NAMES: LazyLock<[HashSet<&str>; 2]> =
        LazyLock::new(|| [CATEGORIES, PROPERTIES].map(|names| names.split(' ').collect()));
    let [categories, properties] = &*NAMES;
    match text.split_once('=') {
        None => categories.contains(text) || properties.contains(text),
        Some(("gc" | "General_Category", value)) => categories.contains(value),
        Some(("sc" | "scx" | "Script" | "Script_Extensions", value)) => {
            value.starts_with(|c: char| c.is_ascii_uppercase())
        }
        Some(_) => false,
    }
}
