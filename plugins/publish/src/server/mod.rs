//! The tale server: axum in front of one SQLite file.

mod api;
mod limits;
mod secrets;
mod store;
mod views;
mod visitor;
mod web;

pub use store::Store;

use anyhow::{Context, Result};
use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::map_response;
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use limits::Limits;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use views::Views;

/// The limit for everything but a tale.
const LARGEST_FORM: usize = 16 << 10;

pub struct Server {
    store: Store,
    limits: Limits,
    views: Views,
    /// The address that people use, where a proxy is in front.
    public_url: Option<String>,
}

type Shared = axum::extract::State<Arc<Server>>;

/// Why a request was not served.
pub struct Problem(StatusCode, String);

type Answer = Result<Response, Problem>;

impl Problem {
    fn new(status: StatusCode, message: impl ToString) -> Self {
        Self(status, message.to_string())
    }
}

impl From<anyhow::Error> for Problem {
    fn from(error: anyhow::Error) -> Self {
        eprintln!("error: {error:#}");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "the server could not do that")
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.0, axum::Json(serde_json::json!({ "error": self.1 }))).into_response()
    }
}

impl Server {
    pub fn new(store: Store, public_url: Option<String>) -> Result<Self> {
        let public_url = public_url.map(|url| url.trim_end_matches('/').into());
        Ok(Self { store, limits: Limits::default(), views: Views::new()?, public_url })
    }

    /// Serves until the process ends.
    pub fn run(self, listener: TcpListener) -> Result<()> {
        let policy = format!(
            "default-src 'none'; style-src 'self' '{}'; img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
            views::tale_style_hash()
        );
        let policy = HeaderValue::try_from(policy)?;
        let protect = move |mut response: Response| {
            let headers = response.headers_mut();
            headers.insert(header::CONTENT_SECURITY_POLICY, policy.clone());
            // A tale's address is its only lock, and a revoked tale must not linger in a cache.
            for (name, value) in [
                ("x-robots-tag", "noindex"),
                ("referrer-policy", "no-referrer"),
                ("x-content-type-options", "nosniff"),
                ("cache-control", "no-store"),
            ] {
                headers.insert(name, HeaderValue::from_static(value));
            }
            std::future::ready(response)
        };
        let routes = Router::new().merge(api::routes()).merge(web::routes()).layer(DefaultBodyLimit::max(LARGEST_FORM));
        let service = routes
            .layer(map_response(protect))
            .with_state(Arc::new(self))
            .into_make_service_with_connect_info::<SocketAddr>();
        listener.set_nonblocking(true)?;
        tokio::runtime::Runtime::new()?.block_on(async {
            let listener =
                tokio::net::TcpListener::from_std(listener)?.tap_io(|connection| _ = connection.set_nodelay(true));
            axum::serve(listener, service).await.context("the server stopped")
        })
    }

    /// The start of every link given to this request's sender.
    fn base_url(&self, headers: &HeaderMap) -> String {
        let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or("localhost");
        self.public_url.clone().unwrap_or_else(|| format!("http://{host}"))
    }

    /// Who is asking, for rate limits. Only a proxy on this machine is believed about that.
    fn client(&self, peer: SocketAddr, headers: &HeaderMap) -> String {
        let forwarded = headers
            .get_all("x-forwarded-for")
            .iter()
            .next_back()
            .and_then(|list| list.to_str().ok()?.rsplit(',').next());
        forwarded
            .filter(|_| self.public_url.is_some() && peer.ip().is_loopback())
            .map_or_else(|| peer.ip().to_string(), |address| address.trim().into())
    }
}
