// A fake browser for OAuth logins: fetches the authorization URL and follows its redirects. Usage: URL
await fetch(process.argv[2]);
