//! What each client parses a result as.

use super::{
    scalar::Scalar,
    set::{
        Clients, PY, PY1, PY2, PY2_HANDSHAKE, PY2_STATELESS, TS, TS1, TS2_HANDSHAKE, TS2_STATELESS,
    },
    shape::{
        Member, Shape,
        Shape::{Any, AnyOf, Array, Map, Object, Opaque},
        optional, required,
    },
};

const STATELESS: Clients = Clients::STATELESS;
const HANDSHAKE: Clients = Clients::HANDSHAKE;

const TEXT: Shape = Shape::Scalar(Scalar::Text);
const BOOLEAN: Shape = Shape::Scalar(Scalar::Boolean);
const BASE64: Shape = Shape::Scalar(Scalar::Base64);
const MILLISECONDS: Shape = Shape::Scalar(Scalar::Milliseconds);
const OBJECT: Shape = Object(&[]);
const ROLE: Shape = word(&["user", "assistant"]);
const SCOPE: Shape = word(&["public", "private"]);

const fn word(words: &'static [&'static str]) -> Shape {
    Shape::Scalar(Scalar::Word(words))
}

// Members that several kinds of entry have.

const META: Member = optional("_meta", &OBJECT);
const DESCRIPTION: Member = optional("description", &TEXT);
const MIME_TYPE: Member = optional("mimeType", &TEXT);
const URI: &[Member] = &[
    required("uri", &TEXT).unknown_to(PY1),
    required("uri", &Shape::Scalar(Scalar::Url)).only(PY1),
];
const ICON: Shape = Object(&[&[
    required("src", &TEXT),
    MIME_TYPE,
    optional("sizes", &Array(&TEXT)),
    optional("theme", &word(&["light", "dark"])).unknown_to(PY1),
]]);
const NAMED: &[Member] =
    &[required("name", &TEXT), optional("title", &TEXT), optional("icons", &Array(&ICON))];
const ANNOTATIONS: Shape = Object(&[&[
    optional("audience", &Array(&ROLE)),
    optional("priority", &Shape::Scalar(Scalar::Fraction)),
    optional("lastModified", &Shape::Scalar(Scalar::Timestamp)).only(TS),
    optional("lastModified", &TEXT).only(PY2),
]]);
const ANNOTATED: &[Member] = &[optional("annotations", &ANNOTATIONS), META];

// The entries of the lists.

const SCHEMA: &[Member] = &[
    optional("$schema", &TEXT).only(PY2.with(TS2_STATELESS)),
    optional("properties", &Map(&Opaque)).only(TS1),
    optional("properties", &OBJECT).only(TS2_HANDSHAKE),
    optional("properties", &Map(&AnyOf(&[OBJECT, BOOLEAN]))).only(PY2_HANDSHAKE),
    optional("required", &Array(&TEXT)).unknown_to(STATELESS.with(PY1)),
];
const OF_OBJECTS: Member = required("type", &word(&["object"]));
const HINTS: Shape = Object(&[&[
    optional("title", &TEXT),
    optional("readOnlyHint", &BOOLEAN),
    optional("destructiveHint", &BOOLEAN),
    optional("idempotentHint", &BOOLEAN),
    optional("openWorldHint", &BOOLEAN),
]]);
const EXECUTION: Shape =
    Object(&[&[optional("taskSupport", &word(&["forbidden", "optional", "required"]))]]);
const TOOL: Shape = Object(&[
    NAMED,
    &[
        DESCRIPTION,
        required("inputSchema", &Object(&[&[OF_OBJECTS.unknown_to(PY1)], SCHEMA])),
        optional("outputSchema", &Object(&[&[OF_OBJECTS.only(HANDSHAKE.without(PY1))], SCHEMA])),
        optional("annotations", &HINTS),
        optional("execution", &EXECUTION).unknown_to(TS2_STATELESS),
        META,
    ],
]);

const ARGUMENT: Shape = Object(&[&[
    required("name", &TEXT),
    optional("title", &TEXT).only(PY2),
    DESCRIPTION,
    optional("required", &BOOLEAN),
]]);
const PROMPT: Shape =
    Object(&[NAMED, &[DESCRIPTION, optional("arguments", &Array(&ARGUMENT)), META]]);

const SIZED: &[Member] = &[DESCRIPTION, MIME_TYPE, optional("size", &Shape::Scalar(Scalar::Size))];
const RESOURCE: Shape = Object(&[NAMED, URI, SIZED, ANNOTATED]);
const TEMPLATE: Shape =
    Object(&[NAMED, &[required("uriTemplate", &TEXT), DESCRIPTION, MIME_TYPE], ANNOTATED]);

// Content.

const fn tag(name: &'static Shape) -> Member {
    required("type", name).defaulted_by(PY2_STATELESS)
}

const BLOB: &[Member] = &[required("blob", &BASE64).only(TS), required("blob", &TEXT).only(PY)];
const CONTENTS: Shape = AnyOf(&[
    Object(&[URI, &[required("text", &TEXT), MIME_TYPE, META]]),
    Object(&[URI, BLOB, &[MIME_TYPE, META]]),
]);
const MEDIA: &[Member] = &[
    required("data", &BASE64).only(TS),
    required("data", &TEXT).only(PY),
    required("mimeType", &TEXT),
];
const BLOCK: Shape = AnyOf(&[
    Object(&[&[tag(&word(&["text"])), required("text", &TEXT)], ANNOTATED]),
    Object(&[&[tag(&word(&["image", "audio"]))], MEDIA, ANNOTATED]),
    Object(&[&[tag(&word(&["resource_link"]))], NAMED, URI, SIZED, ANNOTATED]),
    Object(&[&[tag(&word(&["resource"])), required("resource", &CONTENTS)], ANNOTATED]),
]);
const MESSAGE: Shape = Object(&[&[required("role", &ROLE), required("content", &BLOCK)]]);

// What a server says of itself.

const LIST_CHANGED: Member = optional("listChanged", &BOOLEAN);
const TASKS: Shape = Object(&[&[
    optional("list", &Opaque),
    optional("cancel", &Opaque),
    optional(
        "requests",
        &Object(&[&[optional("tools", &Object(&[&[optional("call", &Opaque)]]))]]),
    ),
]]);
const CAPABILITIES: Shape = Object(&[&[
    optional("tools", &Object(&[&[LIST_CHANGED]])),
    optional("prompts", &Object(&[&[LIST_CHANGED]])),
    optional("resources", &Object(&[&[LIST_CHANGED, optional("subscribe", &BOOLEAN)]])),
    optional("logging", &Opaque),
    optional("completions", &Opaque),
    optional("experimental", &Map(&Opaque)),
    optional("extensions", &Map(&Opaque)).unknown_to(PY1),
    optional("tasks", &TASKS).unknown_to(TS2_STATELESS),
]]);
const OPENING: &[Member] =
    &[required("capabilities", &CAPABILITIES), optional("instructions", &TEXT)];
const SERVER_INFO: Shape = Object(&[
    NAMED,
    &[required("version", &TEXT), optional("websiteUrl", &TEXT), DESCRIPTION.unknown_to(PY1)],
]);

// Results.

const RESULT_META: Member = optional(
    "_meta",
    &Object(&[&[
        optional("progressToken", &AnyOf(&[TEXT, Shape::Scalar(Scalar::Integer)]))
            .only(TS.among(HANDSHAKE)),
        optional("io.modelcontextprotocol/related-task", &Object(&[&[required("taskId", &TEXT)]]))
            .only(TS.among(HANDSHAKE)),
    ]]),
);
const RESULT: &[Member] = &[
    RESULT_META,
    required("resultType", &word(&["complete"])).only(TS2_STATELESS),
    required("resultType", &TEXT).only(PY2_STATELESS),
];
const TTL: Member = required("ttlMs", &MILLISECONDS).only(STATELESS);
const CACHE_SCOPE: Member = required("cacheScope", &SCOPE).only(STATELESS);
const CURSOR: Member = optional("nextCursor", &TEXT);
const PAGE: &[Member] = &[CURSOR, TTL, CACHE_SCOPE];

const INITIALIZE: Shape = Object(&[
    OPENING,
    &[required("protocolVersion", &TEXT), required("serverInfo", &SERVER_INFO), RESULT_META],
]);
const DISCOVER: Shape = Object(&[
    OPENING,
    &[
        required("supportedVersions", &Array(&TEXT)),
        required("resultType", &TEXT).only(PY2).defaulted_by(PY2),
        TTL.only(PY2).defaulted_by(PY2),
        CACHE_SCOPE.only(PY2).defaulted_by(PY2),
        META,
    ],
]);
const CALL: Shape = Object(&[
    RESULT,
    &[
        required("content", &Array(&BLOCK)).defaulted_by(TS.among(HANDSHAKE)),
        optional("structuredContent", &OBJECT).only(HANDSHAKE),
        required("isError", &BOOLEAN).defaulted_by(TS.with(PY)),
    ],
]);
const READ: Shape = Object(&[
    RESULT,
    &[
        required("contents", &Array(&CONTENTS)),
        TTL.defaulted_by(PY2),
        CACHE_SCOPE.defaulted_by(PY2),
    ],
]);
const GET: Shape = Object(&[RESULT, &[DESCRIPTION, required("messages", &Array(&MESSAGE))]]);

const ENTRIES: Shape = Array(&Any);

/// A page is judged apart from its entries, so that each fault is laid at the right door.
const RESULTS: &[(&str, Shape)] = &[
    ("initialize", INITIALIZE),
    ("server/discover", DISCOVER),
    ("tools/list", Object(&[RESULT, PAGE, &[required("tools", &ENTRIES)]])),
    ("prompts/list", Object(&[RESULT, PAGE, &[required("prompts", &ENTRIES)]])),
    ("resources/list", Object(&[RESULT, PAGE, &[required("resources", &ENTRIES)]])),
    (
        "resources/templates/list",
        Object(&[RESULT, PAGE, &[required("resourceTemplates", &ENTRIES)]]),
    ),
    ("tools/call", CALL),
    ("resources/read", READ),
    ("prompts/get", GET),
];
const LISTED: &[(&str, Shape)] = &[
    ("tools/list", TOOL),
    ("prompts/list", PROMPT),
    ("resources/list", RESOURCE),
    ("resources/templates/list", TEMPLATE),
];

/// The members of a page that may be left out of a saved one.
pub(super) static SAVED_PAGE: Shape = Object(&[&[RESULT_META, CURSOR]]);
pub(super) static RESPONSE: Shape = Object(&[&[required("jsonrpc", &word(&["2.0"]))]]);

pub(super) fn result_of(method: &str) -> Option<&'static Shape> {
    RESULTS.iter().find(|(name, _)| *name == method).map(|(_, shape)| shape)
}

pub(super) fn entry_of(method: &str) -> Option<&'static Shape> {
    LISTED.iter().find(|(name, _)| *name == method).map(|(_, shape)| shape)
}
