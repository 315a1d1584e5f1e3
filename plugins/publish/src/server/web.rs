//! What a browser talks to.

use super::store::{Joined, Token};
use super::visitor::{Fields, Submitted, Visitor, with_cookie};
use super::{Answer, Server, Shared, secrets, views};
use axum::Router;
use axum::extract::{ConnectInfo, Path, Query};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect};
use axum::routing::{get, post};
use serde_json::{Value, json};
use std::net::SocketAddr;
use std::sync::Arc;
use stillroom_model::text::one_line;
use tokio::task::block_in_place;

const WRONG_GUESSES: u32 = 10;
const SHORTEST_PASSWORD: usize = 10;
const TOO_MANY: &str = "Too many attempts. Wait ten minutes.";

pub fn routes() -> Router<Arc<Server>> {
    Router::new()
        .route("/", get(|server: Shared, visitor: Visitor| async move { dashboard(&server, &visitor, Value::Null) }))
        .route("/t/{id}", get(tale))
        .route("/login", get(login_form).post(login))
        .route("/logout", post(logout))
        .route("/join/{token}", get(join_form).post(join))
        .route("/device", get(device_form).post(decide_device))
        .route("/keys", post(new_key))
        .route("/invitations", post(invite))
        .route("/{kind}/{id}/revoke", post(revoke))
        .route("/style.css", get(|| async { ([(header::CONTENT_TYPE, "text/css")], views::style()) }))
        .fallback(|server: Shared| async move { not_found(&server) })
}

fn not_found(server: &Server) -> Answer {
    server.views.message(StatusCode::NOT_FOUND, "Nothing here", "The link is wrong, has expired, or was revoked.")
}

fn go(path: &str) -> Answer {
    Ok(Redirect::to(path).into_response())
}

/// A device's code as it is stored, however it was typed.
fn letters(code: &str) -> String {
    code.chars().filter(char::is_ascii_alphabetic).take(8).collect::<String>().to_uppercase()
}

async fn tale(server: Shared, Path(id): Path<String>) -> Answer {
    server.views.tale(&server.store, &id)?.map_or_else(|| not_found(&server), |page| Ok(Html(page).into_response()))
}

/// `secret` is a key or link that was just made, and is shown this once.
fn dashboard(server: &Server, visitor: &Visitor, secret: Value) -> Answer {
    let Some(user) = &visitor.user else { return go("/login") };
    let values = json!({ "title": "Your tales", "tales": server.store.tales(user.id)?, "keys": server.store.keys(user.id)?, "secret": secret });
    visitor.page(server, StatusCode::OK, "dashboard", values)
}

fn login_page(server: &Server, visitor: &Visitor, fields: &Fields, status: StatusCode, problem: &str) -> Answer {
    visitor.page(
        server,
        status,
        "account",
        json!({ "title": "Sign in", "action": "/login", "code": letters(&fields.code), "problem": problem }),
    )
}

async fn login_form(server: Shared, visitor: Visitor, Query(fields): Query<Fields>) -> Answer {
    login_page(&server, &visitor, &fields, StatusCode::OK, "")
}

async fn login(
    server: Shared,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    Submitted(visitor, fields): Submitted,
) -> Answer {
    // Counted by sender, so that a stranger's guesses cannot lock the account's owner out.
    let from = server.client(peer, &headers);
    let (name, client) = (format!("name {} {from}", fields.name.trim().to_lowercase()), format!("client {from}"));
    if !server.limits.allows(&client, 3 * WRONG_GUESSES) || !server.limits.allows(&name, WRONG_GUESSES) {
        return login_page(&server, &visitor, &fields, StatusCode::TOO_MANY_REQUESTS, TOO_MANY);
    }
    let account = server.store.password_of(fields.name.trim())?;
    let is_right =
        block_in_place(|| secrets::is_password(&fields.password, account.as_ref().map(|account| &*account.1)));
    let Some((user, _)) = account.filter(|_| is_right) else {
        return login_page(&server, &visitor, &fields, StatusCode::UNAUTHORIZED, "The name or the password is wrong.");
    };
    [name, client].iter().for_each(|who| server.limits.forgive(who));
    sign_in(&server, user, &letters(&fields.code))
}

fn sign_in(server: &Server, user: i64, code: &str) -> Answer {
    let next = if code.is_empty() { "/".into() } else { format!("/device?code={code}") };
    with_cookie(server, Redirect::to(&next), &server.store.mint(Token::Session, Some(user), "")?)
}

async fn logout(server: Shared, Submitted(visitor, _): Submitted) -> Answer {
    server.store.end_session(&visitor.cookie)?;
    go("/login")
}

fn join_page(server: &Server, visitor: &Visitor, token: &str, problem: &str) -> Answer {
    if !server.store.is_invitation(token)? {
        return not_found(server);
    }
    let status = if problem.is_empty() { StatusCode::OK } else { StatusCode::UNPROCESSABLE_ENTITY };
    visitor.page(server, status, "account", json!({ "title": "Create your account", "action": format!("/join/{token}"), "is_new": true, "problem": problem }))
}

async fn join_form(server: Shared, visitor: Visitor, Path(token): Path<String>) -> Answer {
    join_page(&server, &visitor, &token, "")
}

async fn join(server: Shared, Path(token): Path<String>, Submitted(visitor, fields): Submitted) -> Answer {
    let name = one_line(&fields.name, 64);
    if name.is_empty()
        || name != fields.name.trim()
        || fields.password.chars().count() < SHORTEST_PASSWORD
        || !server.store.is_invitation(&token)?
    {
        return join_page(
            &server,
            &visitor,
            &token,
            &format!("Choose a short name, and a password of {SHORTEST_PASSWORD} characters or more."),
        );
    }
    match server.store.join(&token, &name, &block_in_place(|| secrets::hash_password(&fields.password))?)? {
        Joined::As(user) => sign_in(&server, user, ""),
        Joined::NameTaken => join_page(&server, &visitor, &token, "That name is taken."),
        Joined::NoInvitation => not_found(&server),
    }
}

fn device_page(server: &Server, visitor: &Visitor, fields: &Fields, status: StatusCode, problem: &str) -> Answer {
    let mut code = letters(&fields.code);
    if visitor.user.is_none() {
        return go(&format!("/login?code={}", if code.is_empty() { "X" } else { &code }));
    }
    if code.len() == 8 {
        code.insert(4, '-')
    } else {
        code.clear()
    }
    visitor.page(server, status, "device", json!({ "title": "Log in a terminal", "code": code, "problem": problem }))
}

async fn device_form(server: Shared, visitor: Visitor, Query(fields): Query<Fields>) -> Answer {
    device_page(&server, &visitor, &fields, StatusCode::OK, "")
}

async fn decide_device(server: Shared, Submitted(visitor, fields): Submitted) -> Answer {
    let Some(user) = &visitor.user else { return go("/login") };
    let (who, approved) = (format!("code {}", user.id), fields.decision == "approve");
    if !server.limits.allows(&who, WRONG_GUESSES) {
        return device_page(&server, &visitor, &fields, StatusCode::TOO_MANY_REQUESTS, TOO_MANY);
    }
    if !server.store.decide_device(&letters(&fields.code), user.id, approved)? {
        return device_page(
            &server,
            &visitor,
            &fields,
            StatusCode::UNPROCESSABLE_ENTITY,
            "That code is wrong, used or expired.",
        );
    }
    server.limits.forgive(&who);
    server.views.message(
        StatusCode::OK,
        if approved { "Approved" } else { "Denied" },
        "You can close this page and return to the terminal.",
    )
}

async fn new_key(server: Shared, Submitted(visitor, fields): Submitted) -> Answer {
    let Some(user) = &visitor.user else { return go("/login") };
    let label = Some(one_line(&fields.name, 80)).filter(|label| !label.is_empty()).unwrap_or("unnamed".into());
    dashboard(
        &server,
        &visitor,
        json!({ "label": "Your new key. It is shown only now.", "value": server.store.mint(Token::Key, Some(user.id), &label)? }),
    )
}

async fn invite(server: Shared, headers: HeaderMap, Submitted(visitor, _): Submitted) -> Answer {
    if !visitor.user.as_ref().is_some_and(|user| user.is_owner) {
        return server.views.message(StatusCode::FORBIDDEN, "Not allowed", "Only the owner can invite people.");
    }
    let link = format!("{}/join/{}", server.base_url(&headers), server.store.mint(Token::Invitation, None, "")?);
    dashboard(&server, &visitor, json!({ "label": "This link creates one account, within seven days.", "value": link }))
}

async fn revoke(server: Shared, Path((kind, id)): Path<(String, String)>, Submitted(visitor, _): Submitted) -> Answer {
    let Some(user) = &visitor.user else { return go("/login") };
    let is_revoked = match &*kind {
        "tales" => server.store.revoke_tale(user.id, &id)?,
        "keys" => server.store.revoke_key(user.id, &id)?,
        _ => false,
    };
    if is_revoked { go("/") } else { not_found(&server) }
}
