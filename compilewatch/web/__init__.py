"""What stands between the network and the views: hosts, proxies and logins."""
