lockfileVersion: '9.0'

importers:

  .:
    dependencies:
      '@s/web':
        specifier: ^1.0.0
        version: 1.2.0(util@2.0.0)
      fork:
        specifier: git+https://git.example/fork.git
        version: git+https://git.example/fork.git#0123456789abcdef0123456789abcdef01234567
      old:
        specifier: npm:util@^1.0.0
        version: util@1.0.0
    devDependencies:
      lint:
        specifier: ^3.0.0
        version: 3.0.0

packages:

  '@s/web@1.2.0':
    resolution: {integrity: sha512-MCXuGHNU4VwB7lwUWc0EHDyGis5nQseGpZiQ/AGRrI4/XMsaLxQXEqZMp5+9NX6b5eP1ADNZhte/FOd19NOahQ==}

  fork@git+https://git.example/fork.git#0123456789abcdef0123456789abcdef01234567:
    resolution: {commit: 0123456789abcdef0123456789abcdef01234567, repo: https://git.example/fork.git, type: git}
    version: 0.1.0

  lint@3.0.0:
    resolution: {integrity: sha512-5Ke140o2CK16PE8bYozx23CPw/u+Ts6BQX7oCQAkJ65/5hkcLIo9f1Im/r8T2pGPf7IZawNRzKwKMwdsWuVm2w==}

  util@1.0.0:
    resolution: {integrity: sha512-kDi2zcq58SkZYR5AlR9k4o5H5F9ox257a+5xEDM3UT6uUrswAehMneE6uAvjqMoAaiyiBBKnAzKExFWg1WlRCw==}

  util@2.0.0:
    resolution: {integrity: sha512-M2PT6WB3OC5xEVcyiMrGntJx1JVoq8gWrh43V27Z+2pbfUclCzJWz8GjWdV8vDYQc9hqqWpVGBrEQP0zgflpyQ==}

snapshots:

  '@s/web@1.2.0(util@2.0.0)':
    dependencies:
      util: 2.0.0

  fork@git+https://git.example/fork.git#0123456789abcdef0123456789abcdef01234567: {}

  lint@3.0.0:
    dependencies:
      util: 1.0.0

  util@1.0.0: {}

  util@2.0.0: {}
