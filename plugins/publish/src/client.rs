use crate::{DEVICE_GRANT, LARGEST_TALE};
use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use std::time::{Duration, Instant};
use stillroom_extract::tale::{Tale, is_web_address};
use stillroom_model::text::{bytes, one_line};
use ureq::http::{Method, Request};
use url::{Host, Url};

const ATTEMPTS: u32 = 3;
const FORM: &str = "application/x-www-form-urlencoded";

pub struct Client {
    /// Without a final slash.
    pub url: String,
    pub key: Option<String>,
    agent: ureq::Agent,
}

/// The server answered, and said no.
#[derive(Debug)]
pub struct Refusal {
    pub status: u16,
    reason: String,
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.status {
            401 => write!(f, "the server does not accept this key; run `distill login`"),
            300..=399 => {
                write!(f, "the server redirects elsewhere, and a key never follows a redirect; use the final URL")
            }
            status => write!(f, "the server answered {status}: {}", self.reason),
        }
    }
}

impl std::error::Error for Refusal {}

#[derive(Deserialize, Serialize)]
pub struct Published {
    pub id: String,
    pub url: String,
}

#[derive(Deserialize, Serialize)]
pub struct Listed {
    pub id: String,
    pub url: String,
    pub title: String,
    pub created: String,
}

#[derive(Deserialize)]
pub struct DeviceCode {
    device_code: String,
    pub user_code: String,
    pub verification_uri: String,
    pub verification_uri_complete: Option<String>,
    expires_in: u64,
    interval: Option<u64>,
}

impl Client {
    pub fn new(url: &str) -> Result<Self> {
        let parsed = Url::parse(url.trim())
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .with_context(|| format!("`{url}` is not an http(s) URL"))?;
        let is_loopback = match parsed.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        };
        ensure!(
            parsed.username().is_empty() && parsed.query().is_none() && parsed.fragment().is_none(),
            "a server's URL has no user name, query or fragment"
        );
        ensure!(
            parsed.scheme() == "https" || is_loopback,
            "{url} is plain HTTP, over which a key or a tale could be read; use https"
        );
        let config = ureq::Agent::config_builder().max_redirects(0).http_status_as_error(false);
        let config =
            config.timeout_connect(Some(Duration::from_secs(10))).timeout_global(Some(Duration::from_secs(60)));
        // A proxy would see a loopback request in the clear.
        let config = if is_loopback { config.proxy(None) } else { config };
        Ok(Self { url: parsed.as_str().trim_end_matches('/').into(), key: None, agent: config.build().into() })
    }

    fn call<T: DeserializeOwned>(&self, method: Method, path: &str, content_type: &str, body: &[u8]) -> Result<T> {
        let mut request =
            Request::builder().method(method).uri(format!("{}{path}", self.url)).header("content-type", content_type);
        if let Some(key) = self.key.as_ref().filter(|_| path.starts_with("/api/")) {
            request = request.header("authorization", format!("Bearer {key}"));
        }
        let request = request.body(body).context("the key holds characters that no key has")?;
        let mut response = self.agent.run(request).with_context(|| format!("cannot reach {}", self.url))?;
        let (status, answer) = (response.status(), response.body_mut().read_json::<Value>());
        if !status.is_success() {
            bail!(Refusal {
                status: status.as_u16(),
                reason: one_line(answer.unwrap_or_default()["error"].as_str().unwrap_or("no reason given"), 300)
            });
        }
        serde_json::from_value(answer?).with_context(|| format!("{} does not answer like a distill server", self.url))
    }

    /// The name of the key's owner.
    pub fn whoami(&self) -> Result<String> {
        Ok(one_line(self.call::<Value>(Method::GET, "/api/v1/me", FORM, &[])?["name"].as_str().unwrap_or_default(), 80))
    }

    /// The server knows a tale by its digest, so sending it again after a lost reply makes no second one.
    pub fn publish(&self, tale: &Tale) -> Result<Published> {
        let body = serde_json::to_vec(tale)?;
        ensure!(
            body.len() <= LARGEST_TALE,
            "the tale is {}, and a server takes {} at most",
            bytes(body.len() as u64),
            bytes(LARGEST_TALE as u64)
        );
        // A server hangs up on a large body that comes with a bad key, which would hide its reason.
        if body.len() > 64 << 10
            && let Err(error) = self.whoami()
            && error.is::<Refusal>()
        {
            return Err(error);
        }
        let mut attempt = 1;
        loop {
            match self.call::<Published>(Method::POST, "/api/v1/tales", "application/json", &body) {
                Err(error)
                    if attempt < ATTEMPTS
                        && error.downcast_ref::<Refusal>().is_none_or(|refusal| refusal.status >= 500) =>
                {
                    attempt += 1
                }
                Ok(published) if !is_web_address(&published.url) => {
                    bail!("{} does not answer like a distill server", self.url)
                }
                result => return result,
            }
            std::thread::sleep(Duration::from_millis(150) * attempt);
        }
    }

    pub fn list(&self) -> Result<Vec<Listed>> {
        self.call(Method::GET, "/api/v1/tales", FORM, &[])
    }

    /// Takes a tale's id or its URL.
    pub fn revoke(&self, tale: &str) -> Result<()> {
        let id = tale
            .split('#')
            .next()
            .and_then(|url| url.rsplit('/').next())
            .filter(|id| !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_alphanumeric()));
        self.call::<Value>(
            Method::DELETE,
            &format!("/api/v1/tales/{}", id.with_context(|| format!("`{tale}` is not a tale's id"))?),
            FORM,
            &[],
        )
        .map(drop)
    }

    /// Starts the device flow of RFC 8628.
    pub fn request_code(&self) -> Result<DeviceCode> {
        let code: DeviceCode = self.call(Method::POST, "/oauth/device/code", FORM, b"client_id=distill")?;
        let links = code.verification_uri_complete.iter().chain([&code.verification_uri]);
        ensure!({ links }.all(|link| is_web_address(link)), "{} does not answer like a distill server", self.url);
        Ok(code)
    }

    /// Waits until the code is approved in a browser, and gives the new key.
    pub fn await_key(&self, code: &DeviceCode) -> Result<String> {
        let fields = [("grant_type", DEVICE_GRANT), ("client_id", "distill"), ("device_code", &code.device_code)];
        let form = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        let (start, mut interval) = (Instant::now(), code.interval.unwrap_or(5).clamp(1, 60));
        while start.elapsed().as_secs() < code.expires_in {
            std::thread::sleep(Duration::from_secs(interval));
            let error = match self.call::<Value>(Method::POST, "/oauth/token", FORM, form.as_bytes()) {
                Ok(answer) => {
                    return answer["access_token"].as_str().map(String::from).context("the server sent no key");
                }
                Err(error) => error,
            };
            match error.downcast_ref::<Refusal>().map(|refusal| &*refusal.reason) {
                Some("authorization_pending") => {}
                Some("slow_down") | None => interval += 5,
                Some("access_denied") => bail!("the login was denied in the browser"),
                Some("expired_token") => break,
                Some(_) => return Err(error),
            }
        }
        Err(anyhow!("the code has expired; run `distill login` again"))
    }
}
