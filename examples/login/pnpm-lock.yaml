lockfileVersion: '9.0'

settings:
  autoInstallPeers: true
  excludeLinksFromLockfile: false

importers:

  .: {}

  packages/api:
    dependencies:
      '@shop/contract':
        specifier: workspace:*
        version: link:../contract
      '@shop/db':
        specifier: workspace:*
        version: link:../db

  packages/contract: {}

  packages/db: {}

  packages/web:
    dependencies:
      '@shop/contract':
        specifier: workspace:*
        version: link:../contract
    devDependencies:
      '@shop/api':
        specifier: workspace:*
        version: link:../api
      '@shop/db':
        specifier: workspace:*
        version: link:../db
