//! What the command line talks to.

use super::store::{CODE_SECONDS, Poll, Token, User};
use super::{Answer, Problem, Server, Shared};
use crate::{DEVICE_GRANT, LARGEST_TALE, Listed, Published};
use axum::body::Body;
use axum::extract::{ConnectInfo, FromRequestParts, Path};
use axum::http::{HeaderMap, StatusCode, header, request::Parts};
use axum::response::IntoResponse;
use axum::routing::{delete, get, post};
use axum::{Form, Json, Router};
use serde::Deserialize;
use serde_json::json;
use std::net::SocketAddr;
use std::sync::Arc;
use stillroom_extract::tale::Tale;

const CODES_PER_CLIENT: u32 = 30;

pub fn routes() -> Router<Arc<Server>> {
    Router::new()
        .route("/api/v1/me", get(|Caller(user): Caller| async move { Json(json!({ "name": user.name })) }))
        .route("/api/v1/tales", get(list).post(publish))
        .route("/api/v1/tales/{id}", delete(revoke))
        .route("/oauth/device/code", post(device_code))
        .route("/oauth/token", post(device_token))
}

/// The holder of the request's key.
struct Caller(User);

impl FromRequestParts<Arc<Server>> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, server: &Arc<Server>) -> Result<Self, Problem> {
        let key =
            request.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
        server
            .store
            .holder(Token::Key, key.unwrap_or_default())?
            .map(Self)
            .ok_or_else(|| Problem::new(StatusCode::UNAUTHORIZED, "a valid key is needed"))
    }
}

async fn publish(server: Shared, Caller(user): Caller, headers: HeaderMap, body: Body) -> Answer {
    let too_large =
        || Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("a tale may be {} MiB at most", LARGEST_TALE >> 20));
    let declared = headers.get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse::<u64>().ok());
    if declared > Some(LARGEST_TALE as u64) {
        return Err(too_large());
    }
    let body = axum::body::to_bytes(body, LARGEST_TALE).await.map_err(|_| too_large())?;
    let invalid =
        |reason: String| Problem::new(StatusCode::UNPROCESSABLE_ENTITY, format!("not a valid tale: {reason}"));
    let tale = tokio::task::block_in_place(|| Tale::parse(&body)).map_err(|error| invalid(format!("{error:#}")))?;
    if !tale.provenance.redacted {
        return Err(invalid("it was not redacted".into()));
    }
    let id = server.store.put_tale(user.id, &tale)?;
    Ok((StatusCode::CREATED, Json(Published { url: format!("{}/t/{id}", server.base_url(&headers)), id }))
        .into_response())
}

async fn list(server: Shared, Caller(user): Caller, headers: HeaderMap) -> Answer {
    let base = server.base_url(&headers);
    let tales = server.store.tales(user.id)?.into_iter().map(|tale| Listed {
        url: format!("{base}/t/{}", tale.id),
        id: tale.id,
        title: tale.title,
        created: tale.created,
    });
    Ok(Json(tales.collect::<Vec<_>>()).into_response())
}

async fn revoke(server: Shared, Caller(user): Caller, Path(id): Path<String>) -> Answer {
    // Another's tale looks the same as none.
    let is_revoked = server.store.revoke_tale(user.id, &id)?;
    is_revoked
        .then(|| Json(json!({ "revoked": id })).into_response())
        .ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, "you have no such tale"))
}

async fn device_code(server: Shared, ConnectInfo(peer): ConnectInfo<SocketAddr>, headers: HeaderMap) -> Answer {
    if !server.limits.allows(&format!("device {}", server.client(peer, &headers)), CODES_PER_CLIENT) {
        return Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, "too many logins; wait ten minutes"));
    }
    let ((secret, code), page) = (server.store.start_device()?, format!("{}/device", server.base_url(&headers)));
    let code = format!("{}-{}", &code[..4], &code[4..]);
    let answer = json!({
        "device_code": secret, "user_code": code, "verification_uri": page, "verification_uri_complete": format!("{page}?code={code}"),
        "expires_in": CODE_SECONDS, "interval": 1,
    });
    Ok(Json(answer).into_response())
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Grant {
    grant_type: String,
    device_code: String,
}

async fn device_token(server: Shared, Form(grant): Form<Grant>) -> Answer {
    let refuse = |reason| Err(Problem::new(StatusCode::BAD_REQUEST, reason));
    if grant.grant_type != DEVICE_GRANT {
        return refuse("unsupported_grant_type");
    }
    match server.store.poll_device(&grant.device_code)? {
        Poll::Key(key) => Ok(Json(json!({ "access_token": key, "token_type": "Bearer" })).into_response()),
        Poll::Pending if !server.limits.allows(&grant.device_code, CODE_SECONDS as u32) => refuse("slow_down"),
        Poll::Pending => refuse("authorization_pending"),
        Poll::Denied => refuse("access_denied"),
        Poll::Expired => refuse("expired_token"),
    }
}
