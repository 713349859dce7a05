//! A string for a schema's format, pattern and lengths, or for what a field's name suggests.
//!
//! Nothing made here names a real host, address or file.

use fastrand::Rng;
use serde_json::Value;

use super::{
    pattern::{Pattern, Patterns},
    shape::Constraints,
};

const HOST: &str = "sample.example";
const URL: &str = "https://sample.example/";
const EMAIL: &str = "user@sample.example";
const IPV4: &str = "192.0.2.1";
const IPV6: &str = "2001:db8::1";
const DATE: &str = "2026-01-15";
const DATE_TIME: &str = "2026-01-15T12:00:00Z";
const UUID: &str = "00000000-0000-4000-8000-000000000001";
/// Validating the finished arguments holds a string to any more patterns than these.
const PATTERNS: usize = 4;

pub(super) fn satisfying<'s>(
    shape: &Constraints<'s>,
    name: &str,
    varied: bool,
    known: &mut Patterns<'s>,
    rng: &mut Rng,
) -> Option<String> {
    let (least, most) = shape.counts("minLength", "maxLength");
    let sources = shape.all("pattern").filter_map(Value::as_str).take(PATTERNS);
    let patterns: Vec<_> = sources.map(|source| known.get(source)).collect::<Option<_>>()?;
    let fits = |text: &String| {
        (least..=most).contains(&text.chars().count())
            && patterns.iter().all(|pattern| pattern.matches(text))
    };
    let format = shape.text("format").or(shape.text("contentEncoding")).and_then(for_format);

    let typical = format.or_else(|| for_name(name));
    if let Some(typical) = typical.map(str::to_owned).filter(fits) {
        return Some(typical);
    }
    let names_a_host = typical.is_some_and(|text| [HOST, URL, EMAIL, IPV4, IPV6].contains(&text));
    let Some(pattern) = patterns.first() else {
        let (least, most) = (least.min(60_000), most.min(60_000));
        let text = format!("{:x<least$.most$}", word(rng));
        return Some(text).filter(|text| format.is_none() && fits(text));
    };
    let reserved =
        [URL, EMAIL, HOST].map(str::to_owned).into_iter().filter(|_| pattern.has_punctuation());
    let samples = (u32::from(varied) * 2..24)
        .filter_map(|attempt| known.sample(pattern, least, attempt, rng));
    let harmless = samples.filter(|text| !invents_a_host(text, names_a_host, pattern));
    reserved.chain(harmless).find(fits)
}

/// A few letters that differ with the seed.
pub(super) fn word(rng: &mut Rng) -> String {
    std::iter::repeat_with(|| rng.lowercase()).take(4).chain("sample".chars()).collect()
}

/// Whether a pattern's sample holds a host that is neither reserved nor spelled out by the pattern.
fn invents_a_host(text: &str, names_a_host: bool, pattern: &Pattern) -> bool {
    let host = match url::Url::parse(text) {
        Ok(url) => url.host_str().map(str::to_owned),
        Err(_) => text.rsplit('@').next().filter(|_| names_a_host).map(str::to_owned),
    };
    host.is_some_and(|host| !host.ends_with(".example") && !pattern.spells_out(&host))
}

fn for_format(format: &str) -> Option<&'static str> {
    Some(match format {
        "uri" | "url" | "iri" | "uri-reference" | "iri-reference" | "uri-template" => URL,
        "hostname" | "idn-hostname" => HOST,
        "email" | "idn-email" => EMAIL,
        "ipv4" => IPV4,
        "ipv6" => IPV6,
        "date" => DATE,
        "date-time" => DATE_TIME,
        "time" => "12:00:00Z",
        "duration" => "PT1S",
        "uuid" | "uuid4" | "guid" => UUID,
        "json-pointer" => "/sample",
        "relative-json-pointer" => "0",
        "json" => "{}",
        "byte" | "base64" | "base64url" => "c2FtcGxl",
        _ => return None,
    })
}

fn for_name(name: &str) -> Option<&'static str> {
    let last_word = name
        .char_indices()
        .zip(name.chars().skip(1))
        .filter(|((_, c), next)| !c.is_alphanumeric() || (c.is_lowercase() && next.is_uppercase()))
        .last()
        .map_or(name, |((at, c), _)| &name[at + c.len_utf8()..]);
    Some(match last_word.to_lowercase().as_str() {
        "url" | "urls" | "uri" | "uris" | "link" | "href" | "endpoint" | "website" | "webhook" => {
            URL
        }
        "host" | "hosts" | "hostname" | "domain" | "domains" | "server" => HOST,
        "email" | "emails" => EMAIL,
        "ip" => IPV4,
        "date" => DATE,
        "timestamp" | "datetime" => DATE_TIME,
        "time" => "12:00",
        "timezone" | "tz" => "UTC",
        "zone" if name.to_lowercase().contains("time") => "UTC",
        "uuid" | "guid" => UUID,
        "id" | "number" | "count" | "limit" | "page" => "1",
        "lang" | "locale" => "en",
        "currency" => "USD",
        "country" => "US",
        "city" => "London",
        "json" => "{}",
        _ => return None,
    })
}
