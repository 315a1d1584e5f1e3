//! Who is at the browser, and proof that a form was sent from our own page.

use super::store::{SESSION_SECONDS, Token, User};
use super::{Answer, Problem, Server, secrets};
use axum::Form;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::{HeaderValue, StatusCode, header, request::Parts};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::Value;
use std::sync::Arc;

const COOKIE: &str = "distill_session";

/// Every browser gets a random cookie. Signing in swaps it for one that the database knows.
pub struct Visitor {
    pub cookie: String,
    pub user: Option<User>,
}

impl FromRequestParts<Arc<Server>> for Visitor {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, server: &Arc<Server>) -> Result<Self, Problem> {
        let cookies = request
            .headers
            .get_all(header::COOKIE)
            .iter()
            .filter_map(|line| line.to_str().ok())
            .flat_map(|line| line.split(';'));
        let sent = { cookies }
            .find_map(|pair| pair.trim().strip_prefix(COOKIE)?.strip_prefix('='))
            .filter(|value| value.len() == 40);
        let cookie = sent.map_or_else(secrets::token, |value| Ok(value.into()))?;
        Ok(Self { user: server.store.holder(Token::Session, &cookie)?, cookie })
    }
}

impl Visitor {
    fn csrf(&self) -> String {
        secrets::hash(&format!("form {}", self.cookie))
    }

    /// A page whose forms this visitor can send.
    pub fn page(&self, server: &Server, status: StatusCode, template: &str, mut values: Value) -> Answer {
        (values["csrf"], values["user"]) = (self.csrf().into(), serde_json::json!(self.user));
        with_cookie(server, server.views.page(status, template, values)?, &self.cookie)
    }
}

pub fn with_cookie(server: &Server, response: impl IntoResponse, value: &str) -> Answer {
    let secure = if server.public_url.as_ref().is_some_and(|url| url.starts_with("https:")) { "; Secure" } else { "" };
    let cookie = HeaderValue::try_from(format!(
        "{COOKIE}={value}; Path=/; Max-Age={SESSION_SECONDS}; HttpOnly; SameSite=Lax{secure}"
    ));
    Ok(([(header::SET_COOKIE, cookie.map_err(anyhow::Error::from)?)], response).into_response())
}

/// The fields of all our forms.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fields {
    csrf: String,
    pub name: String,
    pub password: String,
    /// A device's code, carried through signing in.
    pub code: String,
    pub decision: String,
}

/// A form that has passed the CSRF check. No handler can get a form's fields any other way.
pub struct Submitted(pub Visitor, pub Fields);

impl FromRequest<Arc<Server>> for Submitted {
    type Rejection = Response;

    async fn from_request(request: Request, server: &Arc<Server>) -> Result<Self, Response> {
        let (mut parts, body) = request.into_parts();
        let visitor = Visitor::from_request_parts(&mut parts, server).await.map_err(Problem::into_response)?;
        let is_foreign =
            parts.headers.get("sec-fetch-site").is_some_and(|site| site != "same-origin" && site != "none");
        let Form(fields) = Form::<Fields>::from_request(Request::from_parts(parts, body), server)
            .await
            .map_err(IntoResponse::into_response)?;
        // Comparing hashes gives away nothing through timing.
        if is_foreign || secrets::hash(&fields.csrf) != secrets::hash(&visitor.csrf()) {
            return Err(server
                .views
                .message(StatusCode::FORBIDDEN, "The form has expired", "Go back, reload the page and try again.")
                .into_response());
        }
        Ok(Self(visitor, fields))
    }
}
