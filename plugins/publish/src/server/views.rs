//! The server's pages. A tale is drawn from its stored JSON once, then served from memory.

use super::{Answer, Store};
use anyhow::Result;
use axum::body::Bytes;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse};
use base64::Engine;
use handlebars::Handlebars;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use std::collections::HashMap;
use std::sync::{PoisonError, RwLock};
use stillroom_extract::tale::Tale;

const REMEMBERED_BYTES: usize = 128 << 20;
const TEMPLATES: [(&str, &str); 5] = [
    ("page", include_str!("../../templates/page.html.hbs")),
    ("message", include_str!("../../templates/message.html.hbs")),
    ("account", include_str!("../../templates/account.html.hbs")),
    ("device", include_str!("../../templates/device.html.hbs")),
    ("dashboard", include_str!("../../templates/dashboard.html.hbs")),
];

pub struct Views {
    templates: Handlebars<'static>,
    tales: RwLock<HashMap<String, Bytes>>,
}

pub fn style() -> String {
    format!("{}{}", stillroom_render::page::BASE_STYLE, include_str!("../../templates/server.css"))
}

pub fn tale_style_hash() -> String {
    format!(
        "sha256-{}",
        base64::engine::general_purpose::STANDARD.encode(Sha256::digest(stillroom_render::tale::style()))
    )
}

impl Views {
    pub fn new() -> Result<Self> {
        let mut templates = Handlebars::new();
        TEMPLATES.into_iter().try_for_each(|(name, source)| templates.register_template_string(name, source))?;
        Ok(Self { templates, tales: RwLock::default() })
    }

    pub fn page(&self, status: StatusCode, template: &str, values: Value) -> Answer {
        Ok((status, Html(self.templates.render(template, &values).map_err(anyhow::Error::from)?)).into_response())
    }

    pub fn message(&self, status: StatusCode, title: &str, message: &str) -> Answer {
        self.page(status, "message", json!({ "title": title, "message": message }))
    }

    /// The database is asked every time, so a revoked tale is gone at once.
    pub fn tale(&self, store: &Store, id: &str) -> Result<Option<Bytes>> {
        let remembered = self.tales.read().unwrap_or_else(PoisonError::into_inner).get(id).cloned();
        if remembered.is_some() {
            return Ok(store.has_tale(id)?.then_some(remembered).flatten());
        }
        let Some(json) = store.tale(id)? else { return Ok(None) };
        let page = Bytes::from(tokio::task::block_in_place(|| {
            stillroom_render::tale::render(&serde_json::from_slice::<Tale>(&json)?)
        })?);
        let mut tales = self.tales.write().unwrap_or_else(PoisonError::into_inner);
        if tales.values().map(Bytes::len).sum::<usize>() > REMEMBERED_BYTES {
            tales.clear();
        }
        tales.insert(id.into(), page.clone());
        Ok(Some(page))
    }
}
