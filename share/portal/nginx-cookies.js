// Written by tarn. Browsers do not keep cookies apart by port, so an app would get the portal's, and could set them.
const RESERVED = /^\s*(__Host-|__Secure-)?(tarn|@COOKIE@)/i;

/** @param {string} cookie */
function isApps(cookie) {
    // One without a name is sent back as its bare value, which could spell any other.
    return /^\s*[^\s=;]+\s*=/.test(cookie) && !RESERVED.test(cookie);
}

/** @param {{headersIn: Record<string, string | undefined>}} request */
function forApp(request) {
    return (request.headersIn.Cookie || "").split(";").filter(isApps).join(";").trim();
}

/** @param {{headersOut: Record<string, string[] | undefined>}} request */
function fromApp(request) {
    const cookies = request.headersOut["Set-Cookie"] || [];
    request.headersOut["Set-Cookie"] = cookies
        .filter(isApps)
        .map((cookie) => cookie.replace(/;\s*domain\s*=[^;]*/gi, ""));
}

export default { forApp, fromApp };
